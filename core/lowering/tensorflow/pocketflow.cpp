#include "core/lowering/tensorflow/pocketflow.h"

#include <algorithm>
#include <cmath>

#include "core/base/limits.h"
#include "core/lowering/canonical_steps.h"

namespace ql::tf {
namespace {

using Operands = std::array<ValueId, 2>;
constexpr Operands kNoMatch{kNone, kNone};

/// Looks back from a value to the node that made it. kNone matches nothing, so a failed step fails the rest.
class Matcher {
 public:
  explicit Matcher(const Plan& plan) : plan_(plan), graph_(plan.graph()) {}

  std::optional<PocketFlowChain> chainEndingIn(ValueId y) const {
    for (const auto [scaled, beta] : eitherOrder(y, "Add")) {
      for (const auto [alpha, unit] : eitherOrder(scaled, "Mul")) {
        const auto [rounded, k] = operands(unit, "RealDiv");
        for (const auto [normalized, sameK] : eitherOrder(operands(rounded, "Round")[0], "Mul")) {
          const auto [shifted, sameAlpha] = operands(normalized, "RealDiv");
          const auto [x, sameBeta] = operands(shifted, "Sub");
          if (x == kNone || sameK != k || sameAlpha != alpha || sameBeta != beta) continue;
          if (auto chain = withLiveRange(x, alpha, beta, k)) return chain;
        }
      }
    }
    return {};
  }

 private:
  const Node* producerOf(ValueId value) const {
    return value == kNone || graph_.values[value].producer == kNone
               ? nullptr
               : &graph_.nodes[graph_.values[value].producer];
  }

  Operands operands(ValueId value, std::string_view op) const {
    const Node* node = producerOf(value);
    if (node != nullptr && node->op == "StopGradient" && node->inputs.size() == 1)
      node = producerOf(node->inputs[0]);
    if (node == nullptr || node->inputs.empty()) return kNoMatch;
    if (node->op != op && (op != "Add" || node->op != "AddV2")) return kNoMatch;
    return {node->inputs[0], node->inputs.size() > 1 ? node->inputs[1] : kNone};
  }

  std::array<Operands, 2> eitherOrder(ValueId value, std::string_view op) const {
    const auto [first, second] = operands(value, op);
    return {{{first, second}, {second, first}}};
  }

  /// Whether both lists are the leading axes. Without a known rank, TensorFlow computes "all axes".
  bool sameLeadingAxes(ValueId first, ValueId second) const {
    if (!plan_.isConstant(first) || !plan_.isConstant(second))
      return operands(first, "Range")[0] != kNone && operands(second, "Range")[0] != kNone;
    const Ints axes = plan_.constant(first).toInts();
    return axes.size() <= limits::kRank && axes == plan_.constant(second).toInts() &&
           axes == axesFrom(0, static_cast<int>(axes.size()));
  }

  std::optional<PocketFlowChain> withLiveRange(ValueId x, ValueId alpha, ValueId beta, ValueId k) const {
    for (const auto [width, epsilon] : eitherOrder(alpha, "Add")) {
      const auto [highest, lowest] = operands(width, "Sub");
      const auto [ofMax, maxAxes] = operands(highest, "Max");
      const auto [ofMin, minAxes] = operands(beta, "Min");
      if (lowest != beta || ofMax != x || ofMin != x || !plan_.isConstant(epsilon)) continue;
      if (!sameLeadingAxes(minAxes, maxAxes) || k == kNone) continue;
      if (const int bits = bitsOf(k)) return PocketFlowChain{x, minAxes, epsilon, bits};
    }
    return {};
  }

  /// 0 unless `k` is 2^bits - 1.
  int bitsOf(ValueId k) const {
    if (!plan_.isConstant(k)) {
      refuse(
          "the bit width of this PocketFlow quantizer is the placeholder '{0}': give it a value, as with "
          "--set {0}=8",
          graph_.values[sourceOf(k)].name);
    }
    const Tensor steps = plan_.constant(k);
    for (int bits = 1; bits <= 32 && steps.size() == 1; ++bits) {
      if (static_cast<float>(std::ldexp(1.0, bits) - 1) == static_cast<float>(steps.item())) return bits;
    }
    return 0;
  }

  ValueId sourceOf(ValueId value) const {
    for (int hops = 0; hops < limits::kNesting && producerOf(value) != nullptr; ++hops) {
      const std::vector<ValueId>& inputs = producerOf(value)->inputs;
      const auto varying = std::ranges::find_if_not(inputs, [&](ValueId in) { return plan_.isConstant(in); });
      if (varying == inputs.end()) break;
      value = *varying;
    }
    return value;
  }

  const Plan& plan_;
  const Graph& graph_;
};

}  // namespace

std::optional<PocketFlowChain> findPocketFlowChain(const NodeLowering& n) {
  const Node& node = n.node();
  if ((node.op != "Add" && node.op != "AddV2") || node.outputs.empty()) return {};
  return Matcher(n.plan()).chainEndingIn(node.outputs[0]);
}

void emitPocketFlowQuantizer(NodeLowering& n, const PocketFlowChain& chain) {
  Grid grid = Grid::ofBits(chain.bits, false);
  grid.axis = -1;
  const Rounding rounding{grid, n.temporary(), n.temporary(), "PocketFlow"};
  const auto chooseScale = [steps = Tensor::scalar(static_cast<float>(grid.highest))](const Tensors& in) {
    const Tensor lowest = reduce(ReduceOp::Min, in[0], in[1].toInts(), false);
    const Tensor highest = reduce(ReduceOp::Max, in[0], in[1].toInts(), false);
    const Tensor width = binary(BinaryOp::Add, binary(BinaryOp::Sub, highest, lowest), in[2]);
    const Tensor scale = binary(BinaryOp::Div, width, steps);
    return Tensors{scale, binary(BinaryOp::Div, unary(UnaryOp::Neg, lowest), scale)};
  };
  n.emitMany({.op = "ChooseScale", .role = Role::Describe}, {chain.x, chain.axes, chain.epsilon},
             {rounding.scale, rounding.zeroPoint}, chooseScale);
  emitFakeQuantize(n, rounding, chain.x, n.output());
}

}  // namespace ql::tf
