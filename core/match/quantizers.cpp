#include "core/match/quantizers.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/match/data_flow.h"

namespace ql {
namespace {

template <class Test>
bool holdsForEachScale(const Quantization& quantization, Test test) {
  for (std::int64_t index = 0; index < quantization.scale.size(); ++index) {
    if (!test(index)) return false;
  }
  return static_cast<bool>(quantization.scale);
}

void addOnce(std::vector<NodeId>& nodes, NodeId node) {
  if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
}

class QuantizerFinder {
 public:
  explicit QuantizerFinder(const Plan& plan)
      : plan_(plan), flow_(plan), computes_(plan.graph().nodes.size()), live_(computes_) {
    for (const StepId id : flow_.steps()) {
      const Step& step = plan.step(id);
      live_[step.node] = true;
      if (step.meaning.role == Role::Compute || step.meaning.role == Role::Clamp) computes_[step.node] = true;
    }
  }

  std::vector<Quantizer> find() {
    for (const StepId id : flow_.steps()) {
      const Step& step = plan_.step(id);
      const Meaning& meaning = step.meaning;
      const bool narrowingCast = meaning.op == "Cast" && isNarrowFloat(meaning.grid.codeType);
      if (rounds(meaning.role) || narrowingCast) {
        add({.quantization = flow_.quantizationOf(id), .step = id, .slot = step.outputs[0]}, id);
      } else if (meaning.role == Role::Dequantize && flow_.roundingBehind(step.outputs[0]) == id) {
        addStored({.quantization = flow_.quantizationOf(id), .slot = step.inputs[0]}, id);
      } else {
        addNarrowConstants(id);
      }
    }
    return std::move(found_);
  }

 private:
  void addNarrowConstants(StepId id) {
    const Step& step = plan_.step(id);
    if (isTransparent(step.meaning.role) && step.meaning.role != Role::Move) return;
    for (const SlotId input : step.inputs) {
      const Tensor stored = plan_.isValue(input) ? plan_.value(input).constant : Tensor();
      if (stored.size() > 1 && isNarrowFloat(stored.type()) && !flow_.codesIn(input)) {
        addStored({.quantization = {.grid = Grid::of(stored.type())}, .slot = input}, id);
      }
    }
  }

  /// Several steps may read the same stored codes.
  void addStored(Quantizer quantizer, StepId reader) {
    if (seenCodes_.insert(quantizer.slot).second) add(std::move(quantizer), reader);
  }

  void add(Quantizer quantizer, StepId id) {
    if (quantizer.slot == kNone) return;
    const Step& step = plan_.step(id);
    const bool hasScale = isTransparent(step.meaning.role) && step.meaning.role != Role::Move;
    quantizer.dynamic = hasScale && !quantizer.quantization.scale && step.inputs[1] != kNone;
    quantizer.insideOperator = step.meaning.insideOperator;
    quantizer.spelling =
        hasScale ? step.meaning.spelling : std::string(nameOf(quantizer.quantization.grid.codeType));
    const SlotId origin = flow_.originOf(quantizer.slot);
    const StepId maker = flow_.producer(origin);
    const bool lookedUp = quantizer.step == kNone && maker != kNone &&
                          plan_.step(maker).meaning.op == "Gather" &&
                          flow_.weightsOf(plan_.step(maker)) != kNone;
    if (plan_.isConstant(quantizer.slot) || lookedUp) quantizer.subject = Quantized::Weight;
    quantizer.tensor = lookedUp ? nameFor(flow_.weightsOf(plan_.step(maker))) : nameFor(quantizer.slot);
    if (quantizer.tensor == kNone) quantizer.tensor = firstValueOf(step.node);
    if (quantizer.step != kNone) addOwnNodes(quantizer, step);
    followUses(quantizer);
    if (lookedUp) quantizer.readers = {plan_.step(maker).node};
    found_.push_back(std::move(quantizer));
  }

  /// A temporary goes by the file's tensor that it was made from.
  ValueId nameFor(SlotId slot) const {
    while (slot != kNone && !plan_.isValue(slot)) slot = flow_.firstInputBehind(slot);
    return plan_.valueAt(slot);
  }

  ValueId firstValueOf(NodeId node) const {
    const std::vector<ValueId>& outputs = plan_.graph().nodes[node].outputs;
    return outputs.empty() ? kNone : std::ranges::max(outputs);
  }

  /// The step's node and, where a chain of primitive nodes spells the rounding, the rest of that chain.
  void addOwnNodes(Quantizer& quantizer, const Step& step) const {
    if (computes_[step.node]) return;
    const Graph& graph = plan_.graph();
    quantizer.nodes.push_back(step.node);
    for (std::size_t next = 0; next < quantizer.nodes.size(); ++next) {
      for (const ValueId input : graph.nodes[quantizer.nodes[next]].inputs) {
        const NodeId producer = input == kNone ? kNone : graph.values[input].producer;
        if (producer != kNone && !live_[producer]) addOnce(quantizer.nodes, producer);
      }
    }
    std::ranges::sort(quantizer.nodes);
  }

  void followUses(Quantizer& quantizer) const {
    for (Slots pending{quantizer.slot}; !pending.empty();) {
      const SlotId slot = pending.back();
      pending.pop_back();
      for (const StepId id : flow_.readers(slot)) {
        const Step& reader = plan_.step(id);
        const Role role = reader.meaning.role;
        const bool undoes =
            role == Role::Dequantize || (reader.meaning.op == "Cast" && plan_.isConstant(slot));
        // A node that computes as written is no mere quantizer, even if it starts by dequantizing.
        if (undoes && !computes_[reader.node] && reader.form == Form::Both)
          addOnce(quantizer.nodes, reader.node);
        if (isTransparent(role)) {
          if (reader.outputs[0] != kNone) pending.push_back(reader.outputs[0]);
          continue;
        }
        addOnce(quantizer.readers, reader.node);
        if (isBias(reader, slot)) quantizer.subject = Quantized::Bias;
      }
    }
  }

  bool isBias(const Step& reader, SlotId slot) const {
    if (flow_.biasOf(reader) == slot) return true;
    if (reader.meaning.op != "Add" || !plan_.isConstant(slot)) return false;
    const Slots data = flow_.dataInputs(reader);
    if (data.size() != 1) return false;
    const StepId before = flow_.producer(flow_.originOf(data[0]));
    return before != kNone && flow_.weightsOf(plan_.step(before)) != kNone &&
           plan_.step(before).meaning.op != "Gather";
  }

  const Plan& plan_;
  DataFlow flow_;
  ById<NodeId, bool> computes_;
  ById<NodeId, bool> live_;
  std::set<SlotId> seenCodes_;
  std::vector<Quantizer> found_;
};

}  // namespace

bool Quantizer::symmetric() const {
  const Grid& grid = quantization.grid;
  if (isFloat(grid.codeType)) return true;
  if (dynamic) return grid.lowest < 0 && grid.lowest == -grid.highest;
  const double middle = std::ceil((grid.lowest + grid.highest) / 2);
  return holdsForEachScale(quantization,
                           [&](std::int64_t index) { return quantization.zeroPointAt(index) == middle; });
}

bool Quantizer::powerOfTwo() const {
  return holdsForEachScale(quantization, [&](std::int64_t index) {
    int exponent = 0;
    return std::frexp(quantization.scale.at(index), &exponent) == 0.5;
  });
}

std::string Quantizer::badge() const {
  if (packed()) return spelling;
  if (spelling == "FixNeuron" && quantization.perTensor() && powerOfTwo()) {
    return fmt::format("fix {}.{}", quantization.grid.bits(), -std::ilogb(quantization.scale.item()));
  }
  return quantization.grid.typeName();
}

std::string Quantizer::formula() const {
  const Grid& grid = quantization.grid;
  if (dynamic) return tr("the scale is chosen at run time");
  if (packed()) return tr("{}, in blocks of {} that hold their own scales", spelling, grid.blockSize);
  if (!quantization.scale) return tr("rounded to {}", grid.typeName());
  if (grid.blockSize > 0 && !quantization.perTensor())
    return tr("one scale for each block of {} along axis {}", grid.blockSize, grid.axis);
  if (!quantization.perTensor()) return tr("{} scales along axis {}", quantization.scale.size(), grid.axis);
  const double zero = quantization.zeroPointAt(0);
  if (zero == 0) return tr("real = code × {:.4g}", quantization.scale.item());
  return tr("real = (code {} {:.6g}) × {:.4g}", zero < 0 ? "+" : "−", std::abs(zero),
            quantization.scale.item());
}

std::vector<Quantizer> findQuantizers(const Plan& plan) { return QuantizerFinder(plan).find(); }

}  // namespace ql
