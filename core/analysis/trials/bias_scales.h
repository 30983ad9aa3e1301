#pragma once

#include "core/analysis/pair/prepared_pair.h"

namespace ql {

/// The quantizer of a bias, against those of its operator's input and weights.
struct BiasScales {
  /// Past the end of the integers by more than rounding.
  static constexpr double kOverflows = 1.1;

  Quantization bias;
  /// For each scale of the bias: that scale over input scale × weight scale. Empty unless the bias
  /// is the 32- or 64-bit kind that integer kernels add to their sums as it is.
  std::vector<double> ratios;

  /// The ratio furthest from 1, if any is off by more than float rounding could make it.
  std::optional<double> mismatch() const;
  /// Which of the bias's scales serves a channel.
  std::int64_t scaleIndexOf(const Sided<LinearPart>& linear, std::size_t channel) const;
  /// The quantized model's bias is within a step of the reference's.
  bool onlyRound(const Sided<LinearPart>& linear) const;
  /// Each channel's bias in the reference, as a share of what its integers hold.
  std::vector<double> fillsOf(const Sided<LinearPart>& linear) const;
};

/// Nothing unless `head` has constant weights, and a quantized bias of its own or in `last`, an Add after it.
std::optional<BiasScales> biasScalesOf(const DataFlow& flow, const Step& head, const Step& last);
std::optional<BiasScales> biasScalesOf(const PreparedPair& pair, const Layer& layer,
                                       const Sided<LinearPart>& linear);

}  // namespace ql
