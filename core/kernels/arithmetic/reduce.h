#pragma once

#include "core/tensor/tensor.h"

namespace ql {

enum class ReduceOp : std::uint8_t { Sum, Mean, Product, Min, Max };

/// Reduces exactly the given axes, so none leaves x as it is. Floats are summed in double.
Tensor reduce(ReduceOp op, const Tensor& x, const Ints& axes, bool keepDims);

/// The int64 position of the Min or Max along an axis; of the first one, unless `last`.
Tensor argExtreme(ReduceOp op, const Tensor& x, std::int64_t axis, bool keepDims, bool last = false);

/// `first`, `first + 1`, ... up to the rank.
Ints axesFrom(int first, int rank);

}  // namespace ql
