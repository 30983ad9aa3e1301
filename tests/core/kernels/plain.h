#pragma once

#include "core/kernels/spatial/window.h"
#include "tests/support/support.h"

/// Element-by-element helpers for second implementations, which share no code with the kernels.
namespace ql::test {

/// Runs `check` with each of `count` seeds, and names the seed on a failure.
inline void forEachSeed(int count, const std::function<void(std::mt19937&)>& check) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    check(random);
  }
}

inline bool coin(std::mt19937& random) { return randomBetween(random, 0, 1) == 1; }

inline Ints randomList(std::mt19937& random, std::int64_t count, std::int64_t lowest, std::int64_t highest) {
  Ints list(count);
  for (std::int64_t& entry : list) entry = randomBetween(random, lowest, highest);
  return list;
}

inline Ints operator+(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline void forEachIndex(const Shape& shape, const std::function<void(const Ints&)>& visit) {
  for (std::int64_t offset = 0; offset < elementCount(shape); ++offset) visit(indexAt(offset, shape));
}

/// A float64 tensor with `element(index)` at each index.
inline Tensor tabulate(const Shape& shape, const std::function<double(const Ints&)>& element) {
  std::vector<double> values;
  forEachIndex(shape, [&](const Ints& index) { values.push_back(element(index)); });
  return Tensor::of(shape, values);
}

/// Broadcasts: x's axes are the last ones of `index`, and those of length 1 ignore it.
inline double elementAt(const Tensor& x, const Ints& index) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < x.rank(); ++axis)
    offset = offset * x.dim(axis) + (x.dim(axis) == 1 ? 0 : index.at(index.size() - x.rank() + axis));
  return x.at(offset);
}

/// Explicit padding, with every list filled in.
inline Window randomWindow(std::mt19937& random, std::int64_t axes) {
  return {.size = randomList(random, axes, 1, 3),
          .strides = randomList(random, axes, 1, 3),
          .dilations = randomList(random, axes, 1, 2),
          .before = randomList(random, axes, 0, 2),
          .after = randomList(random, axes, 0, 2)};
}

/// Where a tap of the window at `position` lies on one axis; that may be in the padding.
inline std::int64_t tapAt(const Window& window, std::size_t axis, std::int64_t position, std::int64_t tap) {
  return position * window.strides[axis] + tap * window.dilations[axis] - window.before[axis];
}

/// Counts the positions whose last tap is no further than the end of the padding.
inline Shape positionsOf(const Window& window, const Shape& spatial) {
  Shape positions(spatial.size());
  for (std::size_t axis = 0; axis < spatial.size(); ++axis) {
    while (tapAt(window, axis, positions[axis], window.size[axis] - 1) < spatial[axis] + window.after[axis])
      ++positions[axis];
  }
  return positions;
}

}  // namespace ql::test
