#include "core/lowering/onnx/dynamic_chain.h"

#include <algorithm>

#include "core/lowering/onnx/quantized_product.h"

namespace ql::onnx_ops {
namespace {

struct Chain {
  NodeId product = kNone;
  SlotId bias = kNone;
  SlotId inputScale = kNone;
  SlotId weightScale = kNone;
};

/// The node that gives `slot`, if it is the standard operator `op` and was lowered.
const Node* producerIf(const Plan& plan, SlotId slot, std::string_view op, std::size_t inputs) {
  if (!plan.isValue(slot) || plan.value(slot).producer == kNone) return nullptr;
  const NodeId id = plan.value(slot).producer;
  const Node& node = plan.graph().nodes[id];
  const bool fits = node.op == op && node.domain.empty() && node.inputs.size() >= inputs;
  return fits && !std::ranges::binary_search(plan.refusals(), id, {}, &Refusal::node) ? &node : nullptr;
}

NodeId integerProductOf(const Plan& plan, SlotId sums) {
  const bool found = producerIf(plan, sums, "MatMulInteger", 2) != nullptr ||
                     producerIf(plan, sums, "ConvInteger", 2) != nullptr;
  return found ? plan.value(sums).producer : kNone;
}

/// The scale that `codes` were quantized with in this graph, or kNone.
SlotId scaleBehind(const Plan& plan, SlotId codes) {
  while (codes != kNone && plan.producerOf(codes, Form::Canonical) != kNone) {
    const Step& step = plan.step(plan.producerOf(codes, Form::Canonical));
    if (step.meaning.role == Role::Quantize) return step.inputs[1];
    if (step.meaning.role != Role::Move) break;
    codes = step.inputs[0];
  }
  return kNone;
}

bool isOneScale(const Plan& plan, SlotId scale) {
  if (plan.isConstant(scale)) return plan.constant(scale).size() == 1;
  return producerIf(plan, scale, "DynamicQuantizeLinear", 1) != nullptr;
}

/// True when multiplying the result by `scale` scales each output channel as a whole.
bool isWeightScale(const Plan& plan, SlotId scale, const Node& product) {
  if (isOneScale(plan, scale)) return true;
  if (!plan.isConstant(scale)) return false;
  const Tensor scales = plan.constant(scale);
  if (product.op == "MatMulInteger") return scales.dim(-1) == scales.size();
  if (!plan.isConstant(product.inputs[1])) return false;
  const int fromEnd = plan.constant(product.inputs[1]).rank() - 1;
  return fromEnd > 0 && scales.rank() >= fromEnd && scales.dim(-fromEnd) == scales.size();
}

std::optional<Chain> findChain(const Plan& plan, SlotId floatSums, SlotId scaleProduct) {
  const Node* cast = producerIf(plan, floatSums, "Cast", 1);
  const Node* scales = producerIf(plan, scaleProduct, "Mul", 2);
  if (cast == nullptr || scales == nullptr || !isFloat(knownType(plan, floatSums).value_or(DType::Bool)))
    return std::nullopt;
  Chain chain{.product = integerProductOf(plan, cast->inputs[0])};
  if (const Node* add = producerIf(plan, cast->inputs[0], "Add", 2)) {
    const int side = integerProductOf(plan, add->inputs[0]) != kNone ? 0 : 1;
    chain = {.product = integerProductOf(plan, add->inputs[side]), .bias = add->inputs[1 - side]};
    if (integerProductOf(plan, chain.bias) != kNone) return std::nullopt;
  }
  if (chain.product == kNone) return std::nullopt;

  const Node& product = plan.graph().nodes[chain.product];
  const bool swapped =
      scaleBehind(plan, product.inputs[0]) == scales->inputs[1] || !isOneScale(plan, scales->inputs[0]);
  chain.inputScale = scales->inputs[swapped ? 1 : 0];
  chain.weightScale = scales->inputs[swapped ? 0 : 1];
  if (!isOneScale(plan, chain.inputScale) || !isWeightScale(plan, chain.weightScale, product))
    return std::nullopt;
  return chain;
}

}  // namespace

bool lowerDynamicChain(NodeLowering& n) {
  const Slots factors = n.inputs(2, 2);
  std::optional<Chain> chain = findChain(n.plan(), factors[0], factors[1]);
  if (!chain) chain = findChain(n.plan(), factors[1], factors[0]);
  if (!chain) return false;

  NodeLowering earlier = n.readerOf(chain->product);
  const Slots operands = earlier.inputs(2, 4);
  QuantizedProduct product{.integerBias = chain->bias};
  if (earlier.node().op == "ConvInteger") product.convolution = convolutionOptionsOf(earlier);
  product.x = {operands[0], chain->inputScale, operands[2]};
  product.weights = {operands[1], chain->weightScale, operands[3]};
  product.spelling = earlier.node().op;
  const SlotId out = n.output();
  n.only(Form::Written, [&] {
    n.emit({.op = "Mul"}, factors, out,
           [](const Tensors& in) { return binary(BinaryOp::Mul, in[0], in[1]); });
  });
  n.only(Form::Canonical, [&] { emitCanonicalProduct(n, product, out); });
  return true;
}

}  // namespace ql::onnx_ops
