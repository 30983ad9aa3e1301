#pragma once

#include <optional>

#include "core/kernels/arithmetic/elementwise.h"

/// Kernels that read or write at positions which another tensor gives. Negative indices count from the end.
namespace ql {

/// Each index replaces its own coordinate along `axis`.
Tensor gatherElements(const Tensor& x, const Tensor& indices, std::int64_t axis);
/// The last axis of `indices` holds coordinates for the axes of x that follow the first `batchDims`.
Tensor gatherSlices(const Tensor& x, const Tensor& indices, std::int64_t batchDims = 0);

/// The reverse of the two, into a copy of x. Without `combine`, the last update of a place wins.
Tensor scatterElements(const Tensor& x, const Tensor& indices, const Tensor& updates, std::int64_t axis,
                       std::optional<BinaryOp> combine = {});
Tensor scatterSlices(const Tensor& x, const Tensor& indices, const Tensor& updates,
                     std::optional<BinaryOp> combine = {});

/// The int64 positions of the k largest or smallest along an axis, in order; of equals, the earlier.
/// NaN counts as the largest.
Tensor topPositions(const Tensor& x, std::int64_t k, std::int64_t axis, bool largest);

/// The coordinates of all elements that are not zero, as int64 [count, rank].
Tensor nonZeroCoordinates(const Tensor& x);

/// The distinct rows of a matrix, ascending or in the order of their first appearance.
struct UniqueRows {
  Ints first;    ///< Where each first appears.
  Ints inverse;  ///< For each row, which of them it is.
  Ints counts;
};
UniqueRows uniqueRows(const Tensor& matrix, bool sorted);

/// Running sums or products; `op` is Add or Mul. `exclusive` leaves each element out of its own result.
Tensor cumulate(BinaryOp op, const Tensor& x, std::int64_t axis, bool exclusive, bool reverse);

}  // namespace ql
