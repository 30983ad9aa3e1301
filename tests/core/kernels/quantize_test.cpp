#include "core/kernels/rounding/quantize.h"

#include <algorithm>
#include <cmath>

#include "core/base/crew.h"
#include "core/tensor/convert.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

double plainRound(Tie tie, double value) {
  const double below = std::floor(value);
  if (value - below != 0.5) return value - below < 0.5 ? below : below + 1;
  if (tie == Tie::ToEven) return std::fmod(below, 2) == 0 ? below : below + 1;
  return tie == Tie::Up || value > 0 ? below + 1 : below;
}

TEST(Quantize, AgreesWithTheFormulaForEachTieRuleAndSpreadOfScales) {
  const Crew crew(2);
  forEachSeed(300, [](std::mt19937& random) {
    Shape shape = randomList(random, 3, 2, 5);
    // Large tensors are split among threads.
    if (randomBetween(random, 0, 14) == 0) shape[randomBetween(random, 0, 2)] *= 70'000 / elementCount(shape);
    Grid grid = Grid::ofBits(std::array{2, 4, 8, 16, 32}.at(randomBetween(random, 0, 4)), coin(random));
    grid.tie = static_cast<Tie>(randomBetween(random, 0, 2));
    const int axis = static_cast<int>(randomBetween(random, 0, 2));
    grid.axis = coin(random) ? axis : axis - 3;
    Shape spread(3, 1);
    if (const std::int64_t kind = randomBetween(random, 0, 2); kind == 1) {
      spread[axis] = shape[axis];
    } else if (kind == 2) {
      grid.blockSize = randomBetween(random, 1, 6);
      spread = shape;
      spread[axis] = (shape[axis] + grid.blockSize - 1) / grid.blockSize;
    }
    // Quarters over powers of two make many exact ties.
    const auto dyadic = [&](const Shape& of, const std::function<double()>& draw) {
      return toFloat(tabulate(of, [&](const Ints&) { return draw(); }));
    };
    const Tensor x = dyadic(shape, [&] { return static_cast<double>(randomBetween(random, -400, 400)) / 4; });
    const Tensor scale =
        dyadic(spread, [&] { return std::ldexp(1.0, static_cast<int>(randomBetween(random, -1, 1))); });
    const Tensor zero = randomIntegers(random, grid.codeType, spread, 0, 1);
    const Shape stored = grid.blockSize > 0 ? spread : Shape{scale.size()};
    const Quantization quantization{grid, scale.reshaped(stored), zero.reshaped(stored)};

    const auto parameter = [&](const Tensor& all, Ints at) {
      at[axis] /= std::max<std::int64_t>(grid.blockSize, 1);
      return elementAt(all, at);
    };
    const Tensor codes = tabulate(shape, [&](const Ints& at) {
      return std::clamp(plainRound(grid.tie, elementAt(x, at) / parameter(scale, at)) + parameter(zero, at),
                        grid.lowest, grid.highest);
    });
    const Tensor real = tabulate(shape, [&](const Ints& at) {
      return (elementAt(codes, at) - parameter(zero, at)) * parameter(scale, at);
    });
    const Tensor actual = quantize(x, quantization);
    EXPECT_EQ(actual.type(), grid.codeType);
    EXPECT_TRUE(isClose(actual, codes, 0));
    EXPECT_TRUE(isClose(dequantize(actual, quantization), real, 0));
    EXPECT_TRUE(isClose(fakeQuantize(x, quantization), real, 0));
    EXPECT_TRUE(isClose(dequantize(toUnroundedCodes(x, quantization), quantization), x, 0));
  });
}

TEST(Quantize, TellsATieFromItsNeighbours) {
  const Tensor x = Tensor::list<float>(
      {std::nextafter(0.5F, 0.0F), 0.5F, -0.5F, std::nextafter(-0.5F, -1.0F), 2.5F, -2.5F});
  const auto codes = [&](Tie tie) { return quantize(x, {{.tie = tie}, Tensor::scalar(1.0F)}).toInts(); };
  EXPECT_EQ(codes(Tie::ToEven), (Ints{0, 0, 0, -1, 2, -2}));
  EXPECT_EQ(codes(Tie::AwayFromZero), (Ints{0, 1, -1, -1, 3, -3}));
  EXPECT_EQ(codes(Tie::Up), (Ints{0, 1, 0, -1, 3, -2}));
}

TEST(Quantize, SaturatesWhatIsNotFinite) {
  const Tensor x = Tensor::list<float>({HUGE_VALF, -HUGE_VALF, NAN});
  EXPECT_EQ(quantize(x, {Grid::of(DType::Int8), Tensor::scalar(1.0F)}).toInts(), (Ints{127, -128, -128}));
  EXPECT_EQ(quantize(x, {Grid::of(DType::Int32), Tensor::scalar(1.0F)}).toInts(),
            (Ints{INT32_MAX, INT32_MIN, INT32_MIN}));
}

TEST(Quantize, NamesScalesThatDoNotFit) {
  const Quantization quantization{{.axis = 1}, Tensor::list<float>({1, 2})};
  EXPECT_TRUE(failsWith([&] { quantize(Tensor::zeros(DType::Float32, {2, 3}), quantization); },
                        "scales of shape 2 do not fit axis 1 of shape 2×3"));
}

}  // namespace
}  // namespace ql::test
