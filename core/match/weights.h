#pragma once

#include "core/match/groups.h"
#include "core/match/sided.h"

namespace ql {

/// A corner of a group's weights, seen as a matrix with one row for each output channel.
struct WeightSketch {
  std::int64_t rows = 0;  ///< 0 when the group has no weights.
  std::int64_t columns = 0;
  std::vector<std::vector<float>> samples;
};

WeightSketch sketchWeights(const Anatomy& model, const Group& group);

/// From -1 to 1. Rows are compared one by one, so a batch norm folded into one side changes nothing.
double likeness(const WeightSketch& first, const WeightSketch& second);

/// A group up to its first clamp, as factor * (weights applied to x) + bias for each output channel.
struct LinearPart {
  std::vector<double> factor;
  std::vector<double> bias;
  int scalings = 0;         ///< How many steps make up `factor`.
  StepId lastStep = kNone;  ///< The step that completes it.
  bool biasKnown = true;
  /// The last of its steps whose result still has the operator's channel axis, and the factor up to there.
  StepId lastUnmoved = kNone;
  std::vector<double> unmovedFactor;
};

LinearPart linearPartOf(const Anatomy& model, const Group& group, std::int64_t channels);

/// toOutputMajor() of a step's float32 weights. A huge matrix becomes a packed view, not a copy.
Tensor outputMajorOf(const Step& head, const Tensor& weights);

/// The weights of two partners, on one footing.
struct WeightPair {
  Sided<SlotId> slots;
  /// float32, output channels first, both in the quantized model's shape. The reference's has had
  /// folded in what the quantizer folded. Where both files keep theirs packed, so are these.
  Sided<Tensor> values;
  bool viewed = false;  ///< They are packed only because they are huge: see outputMajorOf().
  Sided<LinearPart> linear;
  bool folded = false;
  WeightLayout layout = WeightLayout::OIHW;  ///< The quantized model's own layout and shape.
  Shape shape;
  /// The quantized model's step that rounds the weights or reads their codes, or kNone.
  StepId rounding = kNone;
};

/// Nothing unless both groups have weights, with equal numbers of channels and values.
std::optional<WeightPair> pairWeights(const Sided<const Anatomy*>& models, Sided<int> groups);

/// What takes the reference's weights to the quantized model's, for each channel.
std::vector<double> foldingFactors(const Sided<LinearPart>& linear);

/// Multiplies each output channel of output-major weights.
Tensor scaleChannels(const Tensor& weights, const std::vector<double>& factors);

}  // namespace ql
