#include "core/tensor/shape.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql {

std::int64_t elementCount(const Shape& shape) {
  constexpr std::int64_t kAddressable = std::int64_t{1} << 56;
  require(shape.size() <= limits::kRank, "a tensor of rank {} is past the limit of {}", shape.size(),
          limits::kRank);
  // Zeros are left out of the check, so that no partial product of an empty shape can overflow.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t length : shape) {
    if (length < 0 || length > kAddressable / count) fail("no tensor can have shape {}", formatShape(shape));
    empty = empty || length == 0;
    count *= std::max<std::int64_t>(length, 1);
  }
  return empty ? 0 : count;
}

std::int64_t productOf(const Shape& shape, std::size_t begin, std::size_t end) {
  std::int64_t product = 1;
  for (std::size_t axis = begin; axis < end; ++axis) product *= shape[axis];
  return product;
}

Ints stridesOf(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

int resolveAxis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count, "a tensor of rank {} has no axis {}", rank, axis);
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

Shape broadcastShapes(const Shape& first, const Shape& second) {
  Shape result = first.size() >= second.size() ? first : second;
  const Shape& shorter = first.size() >= second.size() ? second : first;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& length = result[result.size() - shorter.size() + axis];
    if (length == 1) {
      length = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != length) {
      fail("shapes {} and {} do not broadcast", formatShape(first), formatShape(second));
    }
  }
  return result;
}

Ints broadcastStrides(const Shape& from, const Shape& to) {
  if (broadcastShapes(from, to) != to)
    fail("shapes {} and {} do not broadcast", formatShape(from), formatShape(to));
  const Ints own = stridesOf(from);
  Ints strides(to.size(), 0);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1) strides[to.size() - from.size() + axis] = own[axis];
  }
  return strides;
}

bool nextIndex(Ints& index, const Shape& shape) {
  for (std::size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

Ints indexAt(std::int64_t offset, const Shape& shape) {
  Ints index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  return index;
}

std::string formatShape(const Shape& shape) {
  if (shape.empty()) return tr("scalar");
  std::vector<std::string> lengths;
  for (const std::int64_t length : shape) lengths.push_back(std::to_string(length));
  return join(lengths, "×");
}

}  // namespace ql
