#pragma once

#include "core/kernels/fitting/input_moments.h"
#include "core/tensor/quantization.h"

/// Weights here are a float32 matrix with a row for each output channel. Row r of `groups` belongs to group
/// r / (rows / groups), and reads that group's columns of the input.
namespace ql {

struct WeightGoal {
  Grid grid;  ///< With `blockSize`, each so many columns of a row have a scale.
  bool perRow = true;
  bool symmetric = true;
  bool powerOfTwo = false;
  std::vector<double> leastScales;  ///< For each row, or empty: a bias needs that much to fit its integers.
};

/// Multiplies each column by the factor of its input, and divides each row by its own. Either may be empty.
Tensor withFactors(const Tensor& weights, const std::vector<float>& ofInputs,
                   const std::vector<float>& ofRows);

/// Scales that cover the extremes.
Quantization scalesFor(const Tensor& weights, const WeightGoal& goal);

/// Codes that give nearly the same products, where the nearest ones give nearly the same weights: each
/// rounding's error is made up for by the weights that are rounded after it, as in GPTQ. The moments are
/// those of the input before it was divided by `factors`, which may be empty.
Tensor roundWithFeedback(const Tensor& weights, const Quantization& quantization, const InputMoments& moments,
                         const std::vector<float>& factors, std::int64_t groups);

/// By how much each output's mean moves when `rounded` takes the place of `weights`.
std::vector<float> meanDrift(const Tensor& weights, const Tensor& rounded, const InputMoments& moments,
                             const std::vector<float>& factors, std::int64_t groups);

/// For each input channel, the summed squares of the weights that read it.
std::vector<double> energyByInput(const Tensor& weights, std::int64_t groups, std::int64_t taps);

/// The summed squares of each row's largest weight, once the input channels' factors are folded in.
double squaredRowExtremes(const Tensor& weights, const std::vector<float>& ofChannels, std::int64_t taps);

}  // namespace ql
