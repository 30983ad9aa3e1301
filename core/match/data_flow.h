#pragma once

#include "core/runtime/plan.h"

namespace ql {

/// True for a step that hands on its first input's values, rounded or rearranged at most.
constexpr bool isTransparent(Role role) {
  return role != Role::Compute && role != Role::Clamp && role != Role::Describe;
}

/// The canonical steps of a plan that lead to some outputs, and how values move between them.
class DataFlow {
 public:
  DataFlow(const Plan& plan, Slots outputs);
  explicit DataFlow(const Plan& plan) : DataFlow(plan, slotsOf(plan.graph().outputs)) {}

  const Plan& plan() const { return *plan_; }
  const Slots& outputs() const { return outputs_; }
  bool isOutput(SlotId slot) const;
  const std::vector<StepId>& steps() const { return steps_; }
  /// The steps that read the slot, leaving out those that only describe it.
  const std::vector<StepId>& readers(SlotId slot) const { return readers_[slot]; }
  StepId producer(SlotId slot) const {
    return slot == kNone ? kNone : plan_->producerOf(slot, Form::Canonical);
  }
  /// The first input of the slot's producer, or kNone.
  SlotId firstInputBehind(SlotId slot) const;

  /// True when the slot's values come from the graph's inputs; shapes and run-time scales do not count.
  bool carriesData(SlotId slot) const { return slot != kNone && carriesData_[slot]; }
  Slots dataInputs(const Step& step) const;
  /// The slot of a step's constant weights or bias, or kNone.
  SlotId weightsOf(const Step& step) const;
  SlotId biasOf(const Step& step) const;

  /// Of a step with a quantizing role. The scale is absent when it is chosen at run time.
  Quantization quantizationOf(StepId step) const;
  /// How the model itself reads the slot, if it holds codes under a fixed scale.
  std::optional<Quantization> codesIn(SlotId slot) const;
  /// The step that last put the slot's values on a grid or, for stored codes, first read them; or kNone.
  StepId roundingBehind(SlotId slot) const;
  /// That step's quantization. The scale is absent if there is no such step.
  Quantization quantizationBehind(SlotId slot) const;
  /// The slot that the values first appear in, looking back through transparent steps.
  SlotId originOf(SlotId slot) const;

 private:
  Grid gridOfCodes(SlotId codes) const;

  const Plan* plan_;
  Slots outputs_;
  std::vector<StepId> steps_;
  ById<SlotId, std::vector<StepId>> readers_;
  ById<SlotId, bool> carriesData_;
  ById<SlotId, bool> isOutput_;
};

/// The step's weights where they are constant, or kNone.
SlotId constantWeightsOf(const Plan& plan, const Step& step);

/// The slot's values if it is constant and can be computed; else absent.
Tensor constantOrAbsent(const Plan& plan, SlotId slot);

}  // namespace ql
