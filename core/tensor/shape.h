#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ql {

using Ints = std::vector<std::int64_t>;
using Shape = Ints;

/// Throws on a negative dimension, a rank past the limit, or a count too large to address.
std::int64_t elementCount(const Shape& shape);

/// The product of dimensions `begin` to `end - 1`.
std::int64_t productOf(const Shape& shape, std::size_t begin, std::size_t end);

/// Row-major, in elements.
Ints stridesOf(const Shape& shape);

/// Counts a negative axis from the end. Throws when it lies outside the rank.
int resolveAxis(std::int64_t axis, std::size_t rank);

/// By numpy's rule. Throws when the shapes do not broadcast.
Shape broadcastShapes(const Shape& first, const Shape& second);

/// Strides that read a tensor of shape `from` as if it had shape `to`.
Ints broadcastStrides(const Shape& from, const Shape& to);

/// Steps `index` on in row-major order. False once it has wrapped round to all zeros.
bool nextIndex(Ints& index, const Shape& shape);

/// The position in `shape` of the element at `offset`.
Ints indexAt(std::int64_t offset, const Shape& shape);

/// "1×3×32×32", or "scalar".
std::string formatShape(const Shape& shape);

/// A shape seen as [outer, length, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int axis)
      : outer(productOf(shape, 0, axis)),
        length(shape[axis]),
        inner(productOf(shape, axis + 1, shape.size())) {}
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

}  // namespace ql
