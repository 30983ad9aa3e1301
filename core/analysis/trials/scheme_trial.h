#pragma once

#include "core/analysis/trials/activation_roundings.h"

namespace ql {

/// What it takes to round one tensor, or one layer's weights, by other schemes.
class SchemeTrial {
 public:
  /// Runs so many samples for the values that an activation's quantizer is given.
  SchemeTrial(const PreparedPair& pair, const Comparison& comparison, int layer, bool ofWeights,
              std::int64_t samples);

  Patch patchFor(const Alternative& scheme) const;
  /// The widest, where there are several. Without a scheme, the present one's.
  Range rangeUnder(const std::optional<Alternative>& scheme) const;
  /// Likewise. Empty for an activation.
  Histogram weightsUnder(const std::optional<Alternative>& scheme) const;

 private:
  /// The values that the quantizer is given, as a whole and by channel.
  struct Unrounded {
    int channelAxis = kNone;
    int rank = 0;
    Histogram whole{.maxBins = 2048};
    std::vector<Histogram> channels;

    void add(const Tensor& values);
  };

  const Quantization& quantizationFor(const Alternative& alternative) const;
  Quantization fit(const Alternative& alternative) const;
  Patch biasFor(const Quantization& weights) const;
  Tensor multiplierError(int bits, const Quantization& output) const;
  Quantization sharedGrid(int bits) const;

  const PreparedPair& pair_;
  const Anatomy& model_;
  const DataFlow& flow_;
  const Quantizer& quantizer_;
  const Layer& layer_;
  StepId headId_;
  std::optional<WeightPair> weights_;
  ActivationRounding rounding_;
  Unrounded values_;
  /// Fitting a range to each channel is slow, and one scheme is asked about several times in a row.
  mutable std::optional<std::pair<Alternative, Quantization>> lastFitted_;
};

}  // namespace ql
