#pragma once

#include <cmath>

#include "core/tensor/tensor.h"

/// For scores of [batch, heads, queries, keys].
namespace ql::onnx_ops {

/// Adds `penalty` wherever `visible`, which broadcasts, is zero.
Tensor hideKeys(const Tensor& scores, const Tensor& visible, double penalty = -HUGE_VAL);
/// Query i sees the keys up to `past + i`; with a positive `window`, only that many of them.
Tensor hideFutureKeys(const Tensor& scores, std::int64_t past, std::int64_t window = 0);
/// True for the keys below each batch entry's length.
Tensor keysBelow(const Tensor& scores, const Tensor& lengths);

/// Cosines or sines for rotatePairs(): the rows of `cache` at `positions`, which is [batch, count]
/// or else the one position to count up from.
Tensor anglesAt(const Tensor& cache, const Tensor& positions, std::int64_t count);

}  // namespace ql::onnx_ops
