#pragma once

#include "core/tensor/quantization.h"

/// Quantizers that are given a range of values, or choose one, where others are given a scale.
namespace ql {

/// The scales and zero points of TensorFlow's FakeQuant, which slides each range until zero is on
/// the grid. `lowest` and `highest` are one value each, or lists along the last axis.
Quantization nudgedQuantization(const Grid& grid, const Tensor& lowest, const Tensor& highest);

/// FakeQuant in TensorFlow's own order of operations, which decides the values next to a tie.
Tensor fakeQuantizeNudged(const Tensor& x, const Grid& grid, const Tensor& lowest, const Tensor& highest);

/// How Vitis AI picks the number of fractional bits for a tensor.
enum class PositionSearch : std::uint8_t { NoOverflow, LeastSquaredError, LeastRelativeError };
int chooseFixPosition(const Tensor& x, const Grid& grid, PositionSearch search);

/// The step of a grid with `position` fractional bits.
Tensor scaleOfPosition(int position);

}  // namespace ql
