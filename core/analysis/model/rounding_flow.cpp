#include "core/analysis/model/rounding_flow.h"

#include <algorithm>

#include "core/match/data_flow.h"

namespace ql {
namespace {

bool keepsGrid(const Step& step) {
  return step.meaning.role == Role::Move || step.meaning.role == Role::Clamp;
}

}  // namespace

RoundingFlow::RoundingFlow(const Plan& plan) : plan_(plan), slots_(plan.slotCount()) {
  for (const ValueId input : plan.graph().inputs) {
    slots_[input].activation = isFloat(plan.graph().values[input].type.value_or(DType::Float32));
  }
  for (const StepId id : plan.steps().ids()) {
    if (plan.step(id).form != Form::Written) flowForward(id);
  }
  for (const StepId id : plan.steps().ids().reversed()) {
    const Step& step = plan.step(id);
    if (step.form == Form::Written || step.outputs.empty() || step.outputs[0] == kNone) continue;
    const bool passesOn = (keepsGrid(step) || finishesLayer(step)) && getsRounded(step.outputs[0]);
    if (!passesOn && !rounds(step.meaning.role)) continue;
    const auto data = std::ranges::find_if(step.inputs, [&](SlotId in) { return isActivation(in); });
    if (data != step.inputs.end())
      slots_[*data].nextRounding = passesOn ? slots_[step.outputs[0]].nextRounding : id;
  }
}

void RoundingFlow::flowForward(StepId id) {
  const Step& step = plan_.step(id);
  const Role role = step.meaning.role;
  if (role == Role::Describe || role == Role::Quantize) return;
  const bool weighted = constantWeightsOf(plan_, step) != kNone;
  const Slot first = step.inputs.empty() || step.inputs[0] == kNone ? Slot{} : slots_[step.inputs[0]];
  Slot result{.activation = role == Role::Dequantize || weighted ||
                            std::ranges::any_of(step.inputs, [&](SlotId in) { return isActivation(in); }),
              .accumulator = weighted || finishesLayer(step) || (role == Role::Move && first.accumulator)};
  if (keepsGrid(step)) result.roundedBy = first.roundedBy;
  if (role == Role::Dequantize || role == Role::FakeQuantize) result.roundedBy = id;
  for (const SlotId output : step.outputs) {
    if (output != kNone)
      slots_[output] = plan_.isConstant(output) ? Slot{.roundedBy = result.roundedBy} : result;
  }
}

bool RoundingFlow::finishesLayer(const Step& step) const {
  const std::string& op = step.meaning.op;
  if (op != "Add" && op != "Mul" && op != "BatchNormalization") return false;
  return std::ranges::count_if(step.inputs, [&](SlotId in) { return isActivation(in); }) == 1 &&
         std::ranges::any_of(step.inputs, [&](SlotId in) { return in != kNone && slots_[in].accumulator; });
}

bool RoundingFlow::startsLayer(const Step& step) const {
  return step.form != Form::Written && step.meaning.role == Role::Compute && !step.outputs.empty() &&
         isActivation(step.outputs[0]) && !finishesLayer(step);
}

}  // namespace ql
