#pragma once

#include "core/runtime/plan.h"

namespace ql {

/// Which activations of a plan's canonical form lie on a quantizer's grid, and which are about to.
class RoundingFlow {
 public:
  explicit RoundingFlow(const Plan& plan);

  /// Real numbers that depend on an input: no shape, index or code.
  bool isActivation(SlotId slot) const { return slot != kNone && slots_[slot].activation; }
  /// Dequantized or fake-quantized, and at most moved or clamped since.
  bool isRounded(SlotId slot) const { return slots_[slot].roundedBy != kNone; }
  /// Reaches a quantizer through nothing but moves, clamps, a bias or a batch norm.
  bool getsRounded(SlotId slot) const { return slots_[slot].nextRounding != kNone; }
  /// The step behind isRounded(), or else the one behind getsRounded(), or kNone. Constants have one too.
  StepId roundingOf(SlotId slot) const {
    return isRounded(slot) ? slots_[slot].roundedBy : slots_[slot].nextRounding;
  }
  /// The step computes on activations, and is not just the bias or batch norm of the layer before it.
  bool startsLayer(const Step& step) const;

 private:
  struct Slot {
    bool activation = false;
    StepId roundedBy = kNone;
    StepId nextRounding = kNone;
    bool accumulator = false;  ///< The unrounded result of a layer with weights.
  };
  void flowForward(StepId id);
  bool finishesLayer(const Step& step) const;

  const Plan& plan_;
  ById<SlotId, Slot> slots_;
};

}  // namespace ql
