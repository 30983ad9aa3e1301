#include <algorithm>
#include <cmath>

#include "core/base/crew.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/spatial/pool.h"
#include "core/tensor/convert.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

double plainPool(PoolOp op, const Tensor& x, const Window& window, const Ints& at) {
  double sum = 0;
  double largest = -HUGE_VAL;
  double inside = 0;
  double padded = 0;
  forEachIndex(window.size, [&](const Ints& tap) {
    Ints source{at[0], at[1]};
    bool isInside = true;
    for (int axis = 0; axis < tap.size(); ++axis) {
      source.push_back(tapAt(window, axis, at[axis + 2], tap[axis]));
      if (source.back() >= x.dim(axis + 2) + window.after[axis]) return;
      isInside = isInside && source.back() >= 0 && source.back() < x.dim(axis + 2);
    }
    ++padded;
    if (!isInside) return;
    ++inside;
    sum += elementAt(x, source);
    largest = std::max(largest, elementAt(x, source));
  });
  return std::array{largest, sum, sum / std::max(inside, 1.0), sum / padded}.at(static_cast<int>(op));
}

TEST(Pool, AgreesWithVisitingEachWindow) {
  forEachSeed(120, [](std::mt19937& random) {
    const std::int64_t axes = randomBetween(random, 1, 3);
    Window window = randomWindow(random, axes);
    window.ceilMode = coin(random);
    const Shape spatial = randomList(random, axes, 5, 6);
    Shape positions = positionsOf(window, spatial);
    for (int axis = 0; axis < axes && window.ceilMode; ++axis) {
      // One more window if the last left something over; then the last must not start in the padding.
      const std::int64_t end = tapAt(window, axis, positions[axis] - 1, window.size[axis] - 1) + 1;
      if (end < spatial[axis] + window.after[axis]) ++positions[axis];
      if (tapAt(window, axis, positions[axis] - 1, 0) >= spatial[axis]) --positions[axis];
    }
    const auto op = static_cast<PoolOp>(randomBetween(random, 0, 3));
    const Tensor x = randomFloats(random, Ints{1, 2} + spatial);
    const Tensor expected =
        tabulate(Ints{1, 2} + positions, [&](const Ints& at) { return plainPool(op, x, window, at); });
    EXPECT_TRUE(isClose(pool(op, x, window, Layout::ChannelsFirst), expected));
    const Ints last = orderFor(Layout::ChannelsLast, x.rank());
    EXPECT_TRUE(
        isClose(pool(op, transpose(x, last), window, Layout::ChannelsLast), transpose(expected, last)));
  });
}

TEST(Pool, AgreesWhenItsRowsAreSplitAmongThreads) {
  const Crew crew(2);
  std::mt19937 random(2);
  const Window window{
      .size = {3, 3}, .strides = {2, 2}, .dilations = {1, 1}, .before = {1, 1}, .after = {1, 1}};
  const Tensor x = randomFloats(random, {1, 37, 90, 88});
  for (const PoolOp op : {PoolOp::Max, PoolOp::Average}) {
    const Tensor expected =
        tabulate({1, 37, 45, 44}, [&](const Ints& at) { return plainPool(op, x, window, at); });
    EXPECT_TRUE(isClose(pool(op, x, window, Layout::ChannelsFirst), expected));
  }
}

TEST(Pool, GivesTheLowestCodeWhereAWindowSeesOnlyPadding) {
  const Window window{.size = {1}, .before = {1}};
  EXPECT_EQ(
      pool(PoolOp::Max, Tensor::of<std::int8_t>({1, 1, 1}, {-5}), window, Layout::ChannelsFirst).toInts(),
      (Ints{-128, -5}));
}

TEST(Pool, PassesNanOnWhereverItLiesInAWindow) {
  const Tensor x = Tensor::list(std::vector<float>{1, NAN, 3, 4}).reshaped({1, 1, 4});
  EXPECT_TRUE(isClose(pool(PoolOp::Max, x, {.size = {2}}, Layout::ChannelsFirst),
                      Tensor::list(std::vector<float>{NAN, NAN, 4}).reshaped({1, 1, 3})));
}

TEST(Reduce, AgreesWithFoldingEachGroup) {
  forEachSeed(200, [](std::mt19937& random) {
    const Shape shape = randomList(random, randomBetween(random, 1, 4), 1, 3);
    const bool whole = coin(random);
    const Tensor x = whole ? randomIntegers(random, DType::Int64, shape, -1, 1) : randomFloats(random, shape);
    Ints axes;
    Shape kept = shape;
    Shape folded(shape.size(), 1);
    Shape dropped;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (coin(random)) {
        dropped.push_back(shape[axis]);
        continue;
      }
      axes.push_back(coin(random) ? axis : axis - x.rank());
      std::swap(kept[axis], folded[axis]);
    }
    const auto op = static_cast<ReduceOp>(randomBetween(random, 0, 4));
    const Tensor expected = tabulate(kept, [&](const Ints& at) {
      std::array<double, 5> all{0, 0, 1, HUGE_VAL, -HUGE_VAL};
      forEachIndex(folded, [&](Ints index) {
        std::ranges::transform(index, at, index.begin(), std::plus<>());
        const double value = elementAt(x, index);
        all = {all[0] + value, 0, all[2] * value, std::min(all[3], value), std::max(all[4], value)};
      });
      all[1] = all[0] / static_cast<double>(elementCount(folded));
      return whole ? std::trunc(all.at(static_cast<int>(op))) : all.at(static_cast<int>(op));
    });
    EXPECT_TRUE(isClose(reduce(op, x, axes, true), expected));
    EXPECT_TRUE(isClose(reduce(op, x, axes, false), expected.reshaped(dropped)));
  });
}

TEST(Reduce, GivesEachLongRowItsOwnResultAndItsNan) {
  const Crew crew(2);
  std::mt19937 random(3);
  Tensor x = randomFloats(random, {9, 3, 2001});
  x.mutableValues<float>()[4 * 6003 + 77] = NAN;
  for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Mean, ReduceOp::Min, ReduceOp::Max}) {
    // Doubles take the plain way.
    const Tensor expected = toFloat(reduce(op, cast(x, DType::Float64), {1, 2}, false));
    const Tensor found = reduce(op, x, {1, 2}, false);
    for (std::int64_t row = 0; row < 9; ++row) {
      EXPECT_EQ(std::isnan(found.at(row)), row == 4);
      EXPECT_TRUE(row == 4 || std::abs(found.at(row) - expected.at(row)) < 1e-5) << row;
    }
  }
}

TEST(Reduce, FindsTheFirstOrLastExtreme) {
  forEachSeed(60, [](std::mt19937& random) {
    const Tensor x = randomIntegers(random, DType::Int8, randomList(random, 3, 1, 4), -1, 1);
    const std::int64_t axis = randomBetween(random, 0, 2);
    const bool last = coin(random);
    const int sign = coin(random) ? 1 : -1;
    Shape shape = x.shape();
    shape[axis] = 1;
    const Tensor expected = tabulate(shape, [&](Ints at) {
      std::vector<std::pair<double, std::int64_t>> ranked;
      for (; at[axis] < x.dim(axis); ++at[axis])
        ranked.emplace_back(sign * elementAt(x, at), last ? at[axis] : -at[axis]);
      return std::abs(std::ranges::max(ranked).second);
    });
    EXPECT_TRUE(
        isClose(argExtreme(sign > 0 ? ReduceOp::Max : ReduceOp::Min, x, axis, true, last), expected, 0));
  });
}

}  // namespace
}  // namespace ql::test
