#pragma once

#include "core/tensor/tensor.h"

namespace ql {

Tensor softmax(const Tensor& x, std::int64_t axis, bool logarithm = false);

/// Inference form. `operands` are x, scale, bias, mean and variance.
Tensor batchNorm(const Tensors& operands, double epsilon, std::int64_t channelAxis);

struct Standardized {
  Tensor values;  ///< float32, or float64 for such an input.
  Tensor mean;    ///< Shaped like the input, with 1 for each reduced axis.
  Tensor inverseDeviation;
};

/// (x - mean) / sqrt(variance + epsilon) over the axes from `firstAxis` on. Without `centered`
/// the mean is taken as zero, which gives RMS normalization.
Standardized standardize(const Tensor& x, std::int64_t firstAxis, double epsilon, bool centered = true);

/// A list of values, shaped to broadcast along one axis of a tensor of `rank`.
Tensor alongAxis(const Tensor& list, std::int64_t axis, int rank);

}  // namespace ql
