#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "core/match/data_flow.h"

namespace ql {

/// The quantizer of a bias, against those of its operator's input and weights.
struct BiasScales {
  Quantization bias;
  /// For each scale of the bias: that scale over input scale × weight scale. Empty unless the bias
  /// is the 32- or 64-bit kind that integer kernels add to their sums as it is.
  std::vector<double> ratios;

  /// The ratio furthest from 1, if any is off by more than float rounding could make it.
  std::optional<double> mismatch() const;
  Picture picture() const;
};

/// Nothing unless `head` has constant weights, and a quantized bias of its own or in `last`, an Add after it.
std::optional<BiasScales> biasScalesOf(const DataFlow& flow, const Step& head, const Step& last);

struct Examination;
struct WeightEvidence;
/// True when the bias's own quantizer accounts for how it differs from the reference's.
bool scalesExplainBias(const Examination& examination, const WeightEvidence& evidence);

std::string fusedBiasTitle(const std::string& name);
std::string fusedBiasEvidence(double ratio);
std::string fusedBiasAdvice();

}  // namespace ql
