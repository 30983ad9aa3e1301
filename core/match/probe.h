#pragma once

#include <array>
#include <map>

#include "core/runtime/plan.h"

namespace ql {

/// What one run showed of a tensor.
struct Sighting {
  Shape shape;
  DType type = DType::Float32;
  /// A few values, from places that depend on the element count alone: of the tensor as it is, then
  /// (from rank 3) as it would be if converted to channels first, and to channels last.
  /// Absent after Anatomy::forgetGlimpses().
  Boxed<std::array<std::vector<float>, 3>> glimpses;
};

/// One run of a plan on one sample. Shapes come from here, never from inference.
struct Probe {
  /// Empty for constants, for the other form's slots, and where a step on the way failed.
  ById<SlotId, Boxed<Sighting>> sightings;
  /// The index into `failures` that kept the slot from being computed, or kNone.
  ById<SlotId, int> failureOf;
  std::vector<Refusal> failures;
};

/// Runs the written form. `outputs`, if given, gets those of the graph's outputs that a step computed.
Probe probePlan(const Plan& plan, const Tensors& inputs, std::map<SlotId, Tensor>* outputs = nullptr);

/// Pearson's, over the places where both are finite; 0 when there is too little to tell.
double correlation(const std::vector<float>& first, const std::vector<float>& second);

}  // namespace ql
