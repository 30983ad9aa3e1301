#pragma once

#include "core/kernels/moving/movement.h"

/// Ways of moving elements that TensorFlow and TensorFlow Lite share. Channels come last.
namespace ql {

/// Bit i of each says what entry i of the slice means.
struct SliceMasks {
  std::int64_t begin = 0;  ///< Starts at the first element, whatever `begin` says.
  std::int64_t end = 0;
  std::int64_t ellipsis = 0;
  std::int64_t newAxis = 0;
  std::int64_t shrinkAxis = 0;  ///< Takes one element, and drops the axis.
};

/// numpy's x[1:4:2, ..., None, 0].
Tensor stridedSlice(const Tensor& x, const Ints& begin, const Ints& end, const Ints& steps,
                    const SliceMasks& masks);
/// A size of -1 runs to the end.
Tensor sliceBySize(const Tensor& x, const Ints& begin, const Ints& sizes);
/// One length may be -1, and takes what the others leave.
Tensors splitWithRest(const Tensor& x, std::int64_t axis, Ints lengths);

/// `pairs` has a row for each axis: the amounts before and after.
Tensor padByPairs(const Tensor& x, const Tensor& pairs, PadMode mode = PadMode::Constant,
                  const Tensor& value = {});

/// `pairs` has a row for each axis of `block`: the zeros to add first, or the elements to cut afterwards.
Tensor spaceToBatch(const Tensor& x, const Ints& block, const Tensor& pairs);
Tensor batchToSpace(const Tensor& x, const Ints& block, const Tensor& pairs);

Tensor spaceToDepth(const Tensor& x, std::int64_t block);
Tensor depthToSpace(const Tensor& x, std::int64_t block);

/// first, first + delta, ... up to but without `limit`, in the type of `first`.
Tensor countFrom(const Tensor& first, const Tensor& limit, const Tensor& delta);

}  // namespace ql
