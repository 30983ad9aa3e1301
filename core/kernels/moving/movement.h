#pragma once

#include "core/tensor/layout.h"
#include "core/tensor/tensor.h"

/// Kernels that copy elements of any type without looking at them. Axes may be negative.
namespace ql {

/// Element i0, i1, ... of the result is x[offset + i0 * strides[0] + ...]. The caller keeps it in bounds.
Tensor copyStrided(const Tensor& x, const Shape& shape, const Ints& strides, std::int64_t offset = 0);

/// Axis i of the result is axis order[i] of x.
Tensor transpose(const Tensor& x, const Ints& order);
/// The order that takes a tensor of `rank` from the other layout to `target`.
Ints orderFor(Layout target, int rank);
Tensor convertLayout(const Tensor& x, Layout from, Layout to);

/// One dimension may be -1.
Tensor reshape(const Tensor& x, Shape shape);
/// No axes means all of length 1.
Tensor squeeze(const Tensor& x, const Ints& axes);
/// The axes count in the result.
Tensor unsqueeze(const Tensor& x, const Ints& axes);
Tensor broadcastTo(const Tensor& x, const Shape& shape);
Tensor tile(const Tensor& x, const Ints& repeats);

/// As in Python: negative positions count from the end, and those outside are pulled in.
struct SliceRange {
  std::int64_t begin = 0;
  std::int64_t end = INT64_MAX;
  std::int64_t step = 1;
};
/// One range for each leading axis; the rest are taken whole.
Tensor slice(const Tensor& x, const std::vector<SliceRange>& ranges);
Tensor sliceAxis(const Tensor& x, std::int64_t axis, std::int64_t begin, std::int64_t end);

Tensor concat(const Tensors& parts, std::int64_t axis);
Tensors split(const Tensor& x, std::int64_t axis, const Ints& lengths);
/// Negative indices count from the end. The first `batchDims` axes of both run together.
Tensor gather(const Tensor& x, const Tensor& indices, std::int64_t axis, int batchDims = 0);

/// Reflect leaves the edge element out of the mirror image, and Symmetric repeats it.
enum class PadMode : std::uint8_t { Constant, Edge, Reflect, Symmetric, Wrap };
/// A negative amount cuts. An absent `value` is zero.
Tensor pad(const Tensor& x, const Ints& before, const Ints& after, PadMode mode = PadMode::Constant,
           const Tensor& value = {});

/// Weights as [output channels, input channels, spatial axes...].
Tensor toOutputMajor(const Tensor& weights, WeightLayout layout);
/// The reverse, for weights that had `shape` in `layout`.
Tensor fromOutputMajor(const Tensor& weights, WeightLayout layout, const Shape& shape);

}  // namespace ql
