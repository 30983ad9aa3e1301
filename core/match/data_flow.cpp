#include "core/match/data_flow.h"

#include <algorithm>
#include <ranges>

namespace ql {
namespace {

/// Operators that runtimes apply to the codes themselves, leaving the scale as it is.
bool worksOnCodes(const Meaning& meaning) {
  return (meaning.role == Role::Move && meaning.op != "Cast") || meaning.op == "MaxPool" ||
         meaning.op == "Gather";
}

}  // namespace

SlotId constantWeightsOf(const Plan& plan, const Step& step) {
  if (!step.meaning.weights || step.meaning.weights->input >= step.inputs.size()) return kNone;
  const SlotId slot = step.inputs[step.meaning.weights->input];
  return plan.isConstant(slot) ? slot : kNone;
}

Tensor constantOrAbsent(const Plan& plan, SlotId slot) {
  try {
    return plan.isConstant(slot) ? plan.constant(slot) : Tensor();
  } catch (const NodeFailure&) {
    return {};  // A run meets the same failure, and reports it with its node.
  }
}

DataFlow::DataFlow(const Plan& plan, Slots outputs)
    : plan_(&plan),
      outputs_(std::move(outputs)),
      readers_(plan.slotCount()),
      carriesData_(plan.slotCount()),
      isOutput_(plan.slotCount()) {
  for (const SlotId output : outputs_) {
    if (output != kNone) isOutput_[output] = true;
  }
  ById<StepId, bool> live(plan.steps().size());
  const auto markProducers = [&](const Slots& slots) {
    for (const SlotId slot : slots) {
      if (producer(slot) != kNone) live[producer(slot)] = true;
    }
  };
  markProducers(outputs_);
  for (const StepId id : live.ids().reversed()) {
    if (live[id]) markProducers(plan.step(id).inputs);
  }

  for (const SlotId input : plan.graph().inputs) carriesData_[input] = true;
  for (const StepId id : live.ids()) {
    if (!live[id]) continue;
    steps_.push_back(id);
    const Step& step = plan.step(id);
    if (step.meaning.role == Role::Describe) continue;
    const auto read =
        step.inputs | std::views::take(isTransparent(step.meaning.role) ? 1 : step.inputs.size());
    for (const SlotId input : read) {
      if (input != kNone && (readers_[input].empty() || readers_[input].back() != id))
        readers_[input].push_back(id);
    }
    const bool data = std::ranges::any_of(read, [this](SlotId input) { return carriesData(input); });
    for (const SlotId output : step.outputs) {
      if (output != kNone) carriesData_[output] = data;
    }
  }
}

bool DataFlow::isOutput(SlotId slot) const { return slot != kNone && isOutput_[slot]; }

SlotId DataFlow::firstInputBehind(SlotId slot) const {
  const StepId id = producer(slot);
  return id == kNone || plan_->step(id).inputs.empty() ? kNone : plan_->step(id).inputs[0];
}

Slots DataFlow::dataInputs(const Step& step) const {
  Slots data;
  if (step.meaning.role == Role::Describe) return data;
  for (const SlotId input : step.inputs) {
    if (carriesData(input)) data.push_back(input);
    if (isTransparent(step.meaning.role)) break;
  }
  return data;
}

SlotId DataFlow::weightsOf(const Step& step) const { return constantWeightsOf(*plan_, step); }

SlotId DataFlow::biasOf(const Step& step) const {
  const int input = step.meaning.weights ? step.meaning.weights->biasInput : kNone;
  return input != kNone && input < step.inputs.size() && plan_->isConstant(step.inputs[input])
             ? step.inputs[input]
             : kNone;
}

Grid DataFlow::gridOfCodes(SlotId codes) const {
  for (SlotId slot = codes; slot != kNone;) {
    const StepId id = producer(slot);
    if (id != kNone && rounds(plan_->step(id).meaning.role)) return plan_->step(id).meaning.grid;
    if (plan_->isValue(slot) && plan_->value(slot).type) return Grid::of(*plan_->value(slot).type);
    if (const Tensor stored = constantOrAbsent(*plan_, slot)) return Grid::of(stored.type());
    slot = id != kNone && worksOnCodes(plan_->step(id).meaning) ? plan_->step(id).inputs[0] : kNone;
  }
  return Grid::of(DType::Int32);
}

Quantization DataFlow::quantizationOf(StepId id) const {
  const Step& step = plan_->step(id);
  Quantization quantization{.grid = step.meaning.grid};
  if (step.meaning.role == Role::Move) return quantization;
  if (step.meaning.role == Role::Dequantize && quantization.grid.codeType == DType::Float32) {
    quantization.grid = gridOfCodes(step.inputs[0]);
    quantization.grid.axis = step.meaning.grid.axis;
    quantization.grid.blockSize = step.meaning.grid.blockSize;
  }
  const Tensor scale = constantOrAbsent(*plan_, step.inputs[1]);
  const Tensor zero = constantOrAbsent(*plan_, step.inputs[2]);
  const bool zeroFits = step.inputs[2] == kNone || zero.size() == 1 || zero.size() == scale.size();
  if (scale.size() > 0 && zeroFits) {
    quantization.scale = scale;
    quantization.zeroPoint = zero;
  }
  return quantization;
}

std::optional<Quantization> DataFlow::codesIn(SlotId slot) const {
  for (Slots pending{slot}; !pending.empty();) {
    const SlotId current = pending.back();
    pending.pop_back();
    for (const StepId id : readers(current)) {
      const Step& reader = plan_->step(id);
      if (reader.inputs[0] != current) continue;
      if (worksOnCodes(reader.meaning) && reader.outputs[0] != kNone) pending.push_back(reader.outputs[0]);
      if (reader.meaning.role != Role::Dequantize) continue;
      Quantization quantization = quantizationOf(id);
      // The columns of a table are still the last axis of the rows that were looked up.
      const bool byColumn =
          current != slot && quantization.grid.axis == -1 && quantization.grid.blockSize == 0 &&
          plan_->step(producer(current)).meaning.op == "Gather" && firstInputBehind(current) == slot;
      if (quantization.scale && (current == slot || quantization.perTensor() || byColumn))
        return quantization;
    }
  }
  const StepId id = roundingBehind(slot);
  if (id == kNone || plan_->step(id).meaning.role != Role::Quantize) return std::nullopt;
  for (StepId between = producer(slot); between != id; between = producer(plan_->step(between).inputs[0])) {
    if (!worksOnCodes(plan_->step(between).meaning)) return std::nullopt;
  }
  Quantization quantization = quantizationOf(id);
  return quantization.scale ? std::optional(quantization) : std::nullopt;
}

StepId DataFlow::roundingBehind(SlotId slot) const {
  StepId reading = kNone;
  for (StepId id = producer(slot); id != kNone; id = producer(plan_->step(id).inputs[0])) {
    const Role role = plan_->step(id).meaning.role;
    if (!isTransparent(role)) break;
    if (rounds(role)) return id;
    if (role == Role::Dequantize) reading = id;
  }
  return reading;
}

Quantization DataFlow::quantizationBehind(SlotId slot) const {
  const StepId step = roundingBehind(slot);
  return step == kNone ? Quantization() : quantizationOf(step);
}

SlotId DataFlow::originOf(SlotId slot) const {
  while (producer(slot) != kNone && isTransparent(plan_->step(producer(slot)).meaning.role)) {
    slot = plan_->step(producer(slot)).inputs[0];
  }
  return slot;
}

}  // namespace ql
