#include <algorithm>
#include <complex>
#include <numbers>

#include "core/kernels/arithmetic/fourier.h"
#include "core/kernels/moving/indexing.h"
#include "core/kernels/spatial/suppression.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

TEST(Indexing, GathersAndAddsElements) {
  forEachSeed(60, [](std::mt19937& random) {
    const Tensor x = randomFloats(random, randomList(random, 3, 2, 4));
    const std::int64_t axis = randomBetween(random, 0, 2);
    const std::int64_t length = x.dim(axis);
    const Tensor indices =
        randomIntegers(random, DType::Int32, randomList(random, 3, 1, 2), -length, length - 1);
    const auto sourceOf = [&](Ints at) {
      at[axis] = (static_cast<std::int64_t>(elementAt(indices, at)) + length) % length;
      return at;
    };
    const Tensor gathered = gatherElements(x, indices, axis);
    EXPECT_TRUE(isClose(
        gathered, tabulate(indices.shape(), [&](const Ints& at) { return elementAt(x, sourceOf(at)); }), 0));
    const Tensor expected = tabulate(x.shape(), [&](const Ints& place) {
      int copies = 1;
      forEachIndex(indices.shape(), [&](const Ints& at) { copies += sourceOf(at) == place ? 1 : 0; });
      return copies * elementAt(x, place);
    });
    EXPECT_TRUE(isClose(scatterElements(x, indices, gathered, axis, BinaryOp::Add), expected));
  });
}

TEST(Indexing, RefusesPlacesOutsideTheTensor) {
  const Tensor x = Tensor::zeros(DType::Float32, {2, 2});
  EXPECT_TRUE(failsWith([&] { gatherSlices(x, Tensor::list<int>({1, 2})); }, "index 2 is outside"));
  EXPECT_TRUE(failsWith([&] { gatherElements(x, Tensor::zeros(DType::Int32, {3, 1}), 1); }, "do not fit"));
  EXPECT_TRUE(failsWith([&] { scatterSlices(x, Tensor::list<int>({1}), x); }, "updates of shape 2×2"));
}

TEST(Indexing, RanksEqualsByPositionAndNanFirst) {
  const Tensor x = Tensor::list<float>({-0.0F, -2, NAN, 0, 3});
  EXPECT_EQ(topPositions(x, 5, 0, true).toInts(), (Ints{2, 4, 0, 3, 1}));
  EXPECT_EQ(topPositions(x, 3, 0, false).toInts(), (Ints{1, 0, 3}));
}

TEST(Suppression, KeepsABoxThatOnlyASuppressedOneOverlaps) {
  const std::vector<float> corners{0, 0, 1, 4, 1, 5, 0, 1, 0, 2, 1, 6, 9, 9, 10, 10};
  const std::vector<float> scores{0.9F, 0.8F, 0.7F, 0.1F};
  EXPECT_EQ(suppressNonMaxima(corners, scores, {.most = 9, .overlapLimit = 0.5F}), (Ints{0, 2, 3}));
  EXPECT_EQ(suppressNonMaxima(corners, scores, {.most = 9, .overlapLimit = 0.7F, .scoreLimit = 0.1F}),
            (Ints{0, 1, 2}));
  EXPECT_EQ(suppressNonMaxima(corners, scores, {.most = 1}), Ints{0});
}

TEST(Fourier, AgreesWithTheDefinitionForEachLength) {
  std::mt19937 random(1);
  for (std::int64_t length = 1; length <= 30; ++length) {
    const Tensor x = randomFloats(random, {length, 2});
    const Tensor expected = tabulate(x.shape(), [&](const Ints& at) {
      std::complex<double> sum;
      for (std::int64_t i = 0; i < length; ++i) {
        const double angle =
            -2 * std::numbers::pi * static_cast<double>(i * at[0]) / static_cast<double>(length);
        sum += std::complex(x.at(2 * i), x.at(2 * i + 1)) * std::polar(1.0, angle);
      }
      return at[1] == 0 ? sum.real() : sum.imag();
    });
    EXPECT_TRUE(isClose(fourierTransform(x, false), expected, 1e-10)) << length;
    EXPECT_TRUE(isClose(fourierTransform(expected, true), x, 1e-10)) << length;
  }
}

}  // namespace
}  // namespace ql::test
