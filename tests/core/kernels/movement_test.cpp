#include "core/kernels/moving/movement.h"

#include <algorithm>

#include "core/kernels/arithmetic/reduce.h"
#include "core/tensor/convert.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

/// Of rank 1 to 4, with elements of one, two, four or eight bytes.
Tensor anyTensor(std::mt19937& random) {
  const DType type =
      std::array{DType::Int8, DType::Int16, DType::Int32, DType::Int64}.at(randomBetween(random, 0, 3));
  return randomIntegers(random, type, randomList(random, randomBetween(random, 1, 4), 1, 4), -100, 100);
}

/// Each axis of the result takes the listed positions of x; -1 gives `filler`.
Tensor picked(const Tensor& x, const std::vector<Ints>& positions, double filler = 0) {
  Shape shape;
  for (const Ints& list : positions) shape.push_back(std::ssize(list));
  return tabulate(shape, [&](Ints at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = positions[axis][at[axis]];
    return std::ranges::count(at, -1) > 0 ? filler : elementAt(x, at);
  });
}

std::vector<Ints> allPositions(const Tensor& x) {
  std::vector<Ints> positions;
  for (const std::int64_t length : x.shape()) positions.push_back(axesFrom(0, static_cast<int>(length)));
  return positions;
}

TEST(Movement, Transposes) {
  forEachSeed(100, [](std::mt19937& random) {
    const Tensor x = anyTensor(random);
    Ints order = axesFrom(0, x.rank());
    std::ranges::shuffle(order, random);
    Shape shape;
    for (const std::int64_t axis : order) shape.push_back(x.dim(axis));
    const Tensor expected = tabulate(shape, [&](const Ints& at) {
      Ints source(at.size());
      for (std::size_t axis = 0; axis < at.size(); ++axis) source[order[axis]] = at[axis];
      return elementAt(x, source);
    });
    EXPECT_TRUE(isClose(transpose(x, order), expected, 0));
  });
}

TEST(Movement, SlicesAsPythonDoes) {
  forEachSeed(400, [](std::mt19937& random) {
    const Tensor x = anyTensor(random);
    std::vector<Ints> positions = allPositions(x);
    std::vector<SliceRange> ranges(randomBetween(random, 1, std::min(x.rank(), 2)));
    for (int axis = 0; axis < ranges.size(); ++axis) {
      const SliceRange range{randomBetween(random, -6, 6), randomBetween(random, -6, 6),
                             randomBetween(random, 1, 3) * (coin(random) ? 1 : -1)};
      ranges[axis] = range;
      const std::int64_t length = x.dim(axis);
      const std::int64_t begin = range.begin + (range.begin < 0 ? length : 0);
      const std::int64_t end = range.end + (range.end < 0 ? length : 0);
      positions[axis].clear();
      for (std::int64_t at = range.step > 0 ? std::max<std::int64_t>(begin, 0) : std::min(begin, length - 1);
           at >= 0 && at < length && (range.step > 0 ? at < end : at > end); at += range.step)
        positions[axis].push_back(at);
    }
    EXPECT_TRUE(isClose(slice(x, ranges), picked(x, positions), 0));
  });
}

std::int64_t plainPadSource(std::int64_t at, std::int64_t length, PadMode mode) {
  while (at < 0 || at >= length) {
    if (mode == PadMode::Constant) return -1;
    if (mode == PadMode::Edge || length == 1) return at < 0 ? 0 : length - 1;
    if (mode == PadMode::Wrap) at += at < 0 ? length : -length;
    if (mode == PadMode::Reflect) at = at < 0 ? -at : 2 * length - 2 - at;
    if (mode == PadMode::Symmetric) at = at < 0 ? -at - 1 : 2 * length - 1 - at;
  }
  return at;
}

TEST(Movement, PadsInEachMode) {
  forEachSeed(100, [](std::mt19937& random) {
    const Tensor x = anyTensor(random);
    const auto mode = static_cast<PadMode>(randomBetween(random, 0, 4));
    const std::int64_t least = mode == PadMode::Constant ? -1 : 0;
    const Ints before = randomList(random, x.rank(), least, x.rank() > 2 ? 1 : 6);
    const Ints after = randomList(random, x.rank(), 0, x.rank() > 2 ? 1 : 6);
    std::vector<Ints> positions(x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) {
      for (std::int64_t at = -before[axis]; at < x.dim(axis) + after[axis]; ++at)
        positions[axis].push_back(plainPadSource(at, x.dim(axis), mode));
    }
    EXPECT_TRUE(isClose(pad(x, before, after, mode, Tensor::scalar(7.0F)), picked(x, positions, 7), 0));
  });
}

TEST(Movement, CutsIntoThePaddingOfTheOtherEnd) {
  EXPECT_EQ(pad(Tensor::list<float>({1, 2}), {-3}, {3}).toInts(), (Ints{0, 0}));
}

TEST(Movement, TilesAndGathers) {
  forEachSeed(60, [](std::mt19937& random) {
    const Tensor x = anyTensor(random);
    const Ints repeats = randomList(random, x.rank(), 1, 2);
    std::vector<Ints> positions = allPositions(x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (repeats[axis] == 2) positions[axis] = positions[axis] + positions[axis];
    }
    EXPECT_TRUE(isClose(tile(x, repeats), picked(x, positions), 0));

    const std::int64_t axis = randomBetween(random, 0, x.rank() - 1);
    positions = allPositions(x);
    Ints indices = positions[axis] = randomList(random, 3, 0, x.dim(axis) - 1);
    indices[0] -= x.dim(axis);
    EXPECT_TRUE(isClose(gather(x, Tensor::list(indices), axis), picked(x, positions), 0));
  });
}

TEST(Movement, GathersWithinEachBatchEntry) {
  const Tensor x = Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(gather(x, Tensor::of<int>({2, 2}, {2, 0, 1, 1}), 1, 1).toInts(), (Ints{3, 1, 5, 5}));
  EXPECT_TRUE(failsWith([&] { gather(x, Tensor::scalar(3), 1); }, "index 3 is outside an axis of length 3"));
}

TEST(Movement, JoinsWhatItSplit) {
  forEachSeed(60, [](std::mt19937& random) {
    const Tensor x = anyTensor(random);
    const std::int64_t axis = randomBetween(random, 0, x.rank() - 1);
    const std::int64_t first = randomBetween(random, 0, x.dim(axis));
    const Tensors parts = split(x, axis, {first, x.dim(axis) - first});
    std::vector<Ints> positions = allPositions(x);
    positions[axis].resize(first);
    EXPECT_TRUE(isClose(parts[0], picked(x, positions), 0));
    EXPECT_TRUE(identical(concat(parts, axis), x));
  });
}

TEST(Movement, BringsEachWeightLayoutToOutputMajorAndBack) {
  using enum WeightLayout;
  std::mt19937 random(1);
  const Tensor expected = randomFloats(random, {4, 3, 2, 5});
  const std::vector<std::pair<WeightLayout, Ints>> orders{{OIHW, {0, 1, 2, 3}},
                                                          {OHWI, {0, 2, 3, 1}},
                                                          {HWIO, {2, 3, 1, 0}},
                                                          {IOHW, {1, 0, 2, 3}},
                                                          {HWOI, {2, 3, 0, 1}}};
  for (const auto& [layout, order] : orders) {
    const Tensor stored = transpose(expected, order);
    EXPECT_TRUE(identical(toOutputMajor(stored, layout), expected));
    EXPECT_TRUE(identical(fromOutputMajor(expected, layout, stored.shape()), stored));
  }
}

TEST(Transpose, OfAMatrixIsRightAcrossItsTiles) {
  std::mt19937 random(1);
  for (const DType type : {DType::Int8, DType::Int16, DType::Float32, DType::Int64}) {
    for (int round = 0; round < 8; ++round) {
      const std::int64_t rows = 1 + random() % 150;
      const std::int64_t columns = 1 + random() % 150;
      const Tensor x = cast(randomFloats(random, {rows, columns}, -100, 100), type);
      const Tensor turned = transpose(x, {1, 0});
      ASSERT_EQ(turned.shape(), (Shape{columns, rows}));
      for (std::int64_t index = 0; index < x.size(); ++index)
        ASSERT_EQ(turned.at(index % columns * rows + index / columns), x.at(index));
    }
  }
}

}  // namespace
}  // namespace ql::test
