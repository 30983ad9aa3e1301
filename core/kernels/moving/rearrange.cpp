#include "core/kernels/moving/rearrange.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The amounts before and after each of `rank` axes, where `pairs` covers `count` from `first` on.
std::pair<Ints, Ints> sidesOf(const Tensor& pairs, int rank, int first, std::int64_t count) {
  if (pairs.shape() != Shape{count, 2} || first + count > rank)
    fail("amounts of shape {} do not fit a tensor of rank {}", formatShape(pairs.shape()), rank);
  const Ints amounts = pairs.toInts();
  std::pair<Ints, Ints> sides{Ints(rank), Ints(rank)};
  for (int axis = 0; axis < count; ++axis) {
    require(amounts[2 * axis] >= 0 && amounts[2 * axis + 1] >= 0, "an amount to pad or cut is negative");
    sides.first[first + axis] = amounts[2 * axis];
    sides.second[first + axis] = amounts[2 * axis + 1];
  }
  return sides;
}

void requireBlocks(const Tensor& x, const Ints& block) {
  require(block.size() < x.rank() && elementCount(block) > 0, "blocks of {} do not fit shape {}",
          formatShape(block), formatShape(x.shape()));
}

}  // namespace

Tensor stridedSlice(const Tensor& x, const Ints& begin, const Ints& end, const Ints& steps,
                    const SliceMasks& masks) {
  const auto entries = static_cast<int>(begin.size());
  require(begin.size() <= limits::kRank && end.size() == entries && steps.size() == entries,
          "a slice has {} starts, {} ends and {} steps", begin.size(), end.size(), steps.size());
  const auto has = [](std::int64_t mask, int entry) { return ((mask >> entry) & 1) != 0; };
  int named = 0;
  for (int entry = 0; entry < entries; ++entry) named += has(masks.ellipsis | masks.newAxis, entry) ? 0 : 1;
  require(named <= x.rank(), "{} values are given for {} axes", named, x.rank());

  std::vector<SliceRange> ranges;
  std::vector<int> resultAxes;  // The axis of x that each comes from, or -1 for a new one.
  const auto keep = [&](SliceRange range) {
    resultAxes.push_back(static_cast<int>(ranges.size()));
    ranges.push_back(range);
  };
  for (int entry = 0; entry < entries; ++entry) {
    if (has(masks.ellipsis, entry)) {
      for (; named < x.rank(); ++named) keep({});
    } else if (has(masks.newAxis, entry)) {
      resultAxes.push_back(-1);
    } else if (has(masks.shrinkAxis, entry)) {
      const std::int64_t length = x.shape()[ranges.size()];
      require(begin[entry] >= -length && begin[entry] < length, "index {} lies outside an axis of length {}",
              begin[entry], length);
      const std::int64_t index = (begin[entry] + length) % length;
      ranges.push_back({.begin = index, .end = index + 1});
    } else {
      const bool forward = steps[entry] > 0;
      const std::int64_t first = forward ? 0 : -1;
      const std::int64_t last = forward ? INT64_MAX : INT64_MIN;
      keep({has(masks.begin, entry) ? first : begin[entry], has(masks.end, entry) ? last : end[entry],
            steps[entry]});
    }
  }
  while (ranges.size() < x.rank()) keep({});
  const Tensor sliced = slice(x, ranges);
  Shape shape;
  for (const int axis : resultAxes) shape.push_back(axis < 0 ? 1 : sliced.dim(axis));
  return sliced.reshaped(shape);
}

Tensor sliceBySize(const Tensor& x, const Ints& begin, const Ints& sizes) {
  require(begin.size() == x.rank() && sizes.size() == x.rank(), "{} values are given for {} axes",
          begin.size() == x.rank() ? sizes.size() : begin.size(), x.rank());
  std::vector<SliceRange> ranges;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t length = x.dim(axis);
    require(
        begin[axis] >= 0 && begin[axis] <= length && sizes[axis] >= -1 && sizes[axis] <= length - begin[axis],
        "{} elements from {} on do not fit an axis of length {}", sizes[axis], begin[axis], length);
    ranges.push_back({.begin = begin[axis], .end = sizes[axis] < 0 ? length : begin[axis] + sizes[axis]});
  }
  return slice(x, ranges);
}

Tensors splitWithRest(const Tensor& x, std::int64_t axis, Ints lengths) {
  std::int64_t rest = x.dim(axis);
  for (const std::int64_t length : lengths) rest -= std::clamp<std::int64_t>(length, 0, rest);
  if (const auto open = std::ranges::find(lengths, -1); open != lengths.end()) *open = rest;
  return split(x, axis, lengths);
}

Tensor padByPairs(const Tensor& x, const Tensor& pairs, PadMode mode, const Tensor& value) {
  const auto [before, after] = sidesOf(pairs, x.rank(), 0, x.rank());
  return pad(x, before, after, mode, value ? cast(value, x.type()) : value);
}

Tensor spaceToBatch(const Tensor& x, const Ints& block, const Tensor& pairs) {
  requireBlocks(x, block);
  const auto axes = static_cast<int>(block.size());
  const auto [before, after] = sidesOf(pairs, x.rank(), 1, axes);
  const Tensor padded = pad(x, before, after);
  Shape result = padded.shape();
  result[0] = elementCount({result[0], elementCount(block)});
  Shape parted{x.dim(0)};
  Ints order;
  for (int axis = 0; axis < axes; ++axis) {
    result[axis + 1] /= block[axis];
    parted.insert(parted.end(), {result[axis + 1], block[axis]});
    order.push_back(2 * axis + 2);
  }
  parted.push_back(productOf(result, axes + 1, result.size()));
  order.push_back(0);
  for (int axis = 0; axis <= axes; ++axis) order.push_back(2 * axis + 1);
  return transpose(padded.reshaped(parted), order).reshaped(result);
}

Tensor batchToSpace(const Tensor& x, const Ints& block, const Tensor& pairs) {
  requireBlocks(x, block);
  const auto axes = static_cast<int>(block.size());
  const auto [before, after] = sidesOf(pairs, x.rank(), 1, axes);
  Shape result = x.shape();
  result[0] /= elementCount(block);
  Shape parted = block;
  parted.insert(parted.end(), result.begin(), result.begin() + axes + 1);
  parted.push_back(productOf(result, axes + 1, result.size()));
  Ints order{axes};
  std::vector<SliceRange> kept(1);
  for (int axis = 1; axis <= axes; ++axis) {
    order.insert(order.end(), {axes + axis, axis - 1});
    result[axis] = elementCount({result[axis], block[axis - 1]});
    require(before[axis] <= result[axis] - after[axis], "more is to be cut than an axis of length {} holds",
            result[axis]);
    kept.push_back({.begin = before[axis], .end = result[axis] - after[axis]});
  }
  order.push_back(2 * axes + 1);
  return slice(transpose(x.reshaped(parted), order).reshaped(result), kept);
}

Tensor countFrom(const Tensor& first, const Tensor& limit, const Tensor& delta) {
  const double start = first.item();
  const double step = delta.item();
  const double count = std::ceil((limit.item() - start) / step);
  require(count >= 0 && count <= INT32_MAX, "a range cannot go from {} to {} in steps of {}", start,
          limit.item(), step);
  Tensor result(DType::Float64, {static_cast<std::int64_t>(count)});
  const auto values = result.mutableValues<double>();
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = start + static_cast<double>(index) * step;
  return cast(result, first.type());
}

Tensor spaceToDepth(const Tensor& x, std::int64_t block) {
  requireBlocks(x, {block, block});
  const std::int64_t height = x.dim(1) / block;
  const std::int64_t width = x.dim(2) / block;
  return transpose(x.reshaped({x.dim(0), height, block, width, block, x.dim(3)}), {0, 1, 3, 2, 4, 5})
      .reshaped({x.dim(0), height, width, elementCount({block, block, x.dim(3)})});
}

Tensor depthToSpace(const Tensor& x, std::int64_t block) {
  requireBlocks(x, {block, block});
  const std::int64_t channels = x.dim(3) / (block * block);
  return transpose(x.reshaped({x.dim(0), x.dim(1), x.dim(2), block, block, channels}), {0, 1, 3, 2, 4, 5})
      .reshaped({x.dim(0), elementCount({x.dim(1), block}), elementCount({x.dim(2), block}), channels});
}

}  // namespace ql
