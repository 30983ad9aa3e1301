#include "core/kernels/products/convolution.h"

#include "core/base/crew.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/depthwise.h"
#include "core/kernels/products/paired_codes.h"
#include "core/kernels/products/planar.h"
#include "core/kernels/products/winograd.h"
#include "core/tensor/convert.h"
#include "tests/core/kernels/plain.h"

namespace ql::test {
namespace {

struct Case {
  explicit Case(std::mt19937& random)
      : axes(randomBetween(random, 1, 3)),
        groups(randomBetween(random, 1, 3)),
        inputs(randomBetween(random, 1, axes == 3 ? 2 : 5)),
        outputs(randomBetween(random, 1, 3)),
        window(randomWindow(random, axes)),
        spatial(randomList(random, axes, 5, axes == 3 ? 5 : 7)),
        input(Ints{randomBetween(random, 1, 2), groups * inputs} + spatial) {}

  std::int64_t axes;
  std::int64_t groups;
  std::int64_t inputs;  ///< Channels of one group, as is `outputs`.
  std::int64_t outputs;
  Window window;
  Shape spatial;
  Shape input;
};

/// Channels first, with OIHW weights.
Tensor plainConvolution(const Case& c, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  return tabulate(Ints{x.dim(0), weights.dim(0)} + positionsOf(c.window, c.spatial), [&](const Ints& at) {
    double sum = bias ? bias.at(at[1]) : 0;
    forEachIndex(Ints{c.inputs} + c.window.size, [&](const Ints& tap) {
      Ints source{at[0], at[1] / c.outputs * c.inputs + tap[0]};
      for (int axis = 0; axis < c.axes; ++axis) {
        source.push_back(tapAt(c.window, axis, at[axis + 2], tap[axis + 1]));
        if (source.back() < 0 || source.back() >= c.spatial[axis]) return;
      }
      sum += elementAt(x, source) * elementAt(weights, Ints{at[1]} + tap);
    });
    return sum;
  });
}

TEST(Convolution, AgreesWithThePlainSumInEitherLayout) {
  forEachSeed(30, [](std::mt19937& random) {
    const Case c(random);
    const Tensor x = randomFloats(random, c.input);
    const Tensor weights = randomFloats(random, Ints{c.groups * c.outputs, c.inputs} + c.window.size);
    const Tensor bias = coin(random) ? randomFloats(random, {weights.dim(0)}) : Tensor{};
    const Tensor expected = plainConvolution(c, x, weights, bias);
    EXPECT_TRUE(isClose(Convolution({.window = c.window, .groups = c.groups})(x, weights, bias), expected));

    const Ints last = orderFor(Layout::ChannelsLast, x.rank());
    const Convolution channelsLast({c.window, Layout::ChannelsLast, WeightLayout::OHWI});
    EXPECT_TRUE(
        isClose(channelsLast(transpose(x, last), transpose(weights, last), bias), transpose(expected, last)));
  });
}

Tensor randomCodes(std::mt19937& random, const Shape& shape) {
  return toFloat(randomIntegers(random, DType::Int32, shape, -255, 255));
}

Tensor unitScale() { return Tensor::scalar(1.0F); }

template <class Method>
Tensor resultOf(const Method& method, const Tensor& x, const Tensor& bias, const Shape& shape,
                std::int64_t outputs) {
  const std::vector<float> ones(outputs, 1);
  const Tensor biases = bias ? bias : Tensor::zeros(DType::Float32, {outputs});
  Tensor result = Tensor::filled(DType::Float32, shape, NAN);
  method.run(x, {ones.data(), biases.values<float>().data()}, result.mutableValues<float>().data());
  return result;
}

/// Wide enough for Winograd's method, with any padding, and with more tiles than it takes at once.
struct WideCase {
  explicit WideCase(std::mt19937& random)
      : window{.size = {3, 3}, .before = randomList(random, 2, 0, 2), .after = randomList(random, 2, 0, 2)},
        x(randomFloats(random, Ints{randomBetween(random, 1, 2), 16 * randomBetween(random, 2, 3)} +
                                   randomList(random, 2, 8, 13))),
        weights(randomFloats(random, {32 * randomBetween(random, 1, 2), x.dim(1), 3, 3})),
        bias(coin(random) ? randomFloats(random, {weights.dim(0)}) : Tensor{}),
        placed(placeWindow(window, {x.dim(2), x.dim(3)})) {}

  Tensor expected() const {
    const float* values = x.values<float>().data();
    const float* taps = weights.values<float>().data();
    const std::int64_t channels = x.dim(1);
    const std::int64_t height = x.dim(2);
    const std::int64_t width = x.dim(3);
    return tabulate(Ints{x.dim(0), weights.dim(0)} + placed.output, [&](const Ints& at) {
      double sum = bias ? bias.at(at[1]) : 0;
      for (int tap = 0; tap < 9; ++tap) {
        const std::int64_t row = at[2] + tap / 3 - window.before[0];
        const std::int64_t column = at[3] + tap % 3 - window.before[1];
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        const float* value = values + (at[0] * channels * height + row) * width + column;
        const float* weight = taps + at[1] * channels * 9 + tap;
        for (std::int64_t i = 0; i < channels; ++i) sum += double{value[i * height * width]} * weight[i * 9];
      }
      return sum;
    });
  }

  Window window;
  Tensor x;
  Tensor weights;
  Tensor bias;
  PlacedWindow placed;
};

TEST(Winograd, AgreesWithThePlainSumAtEitherVectorWidth) {
  if (cells::lanesHere() == 0) GTEST_SKIP() << "This processor has no AVX2.";
  forEachSeed(6, [](std::mt19937& random) {
    const WideCase c(random);
    ASSERT_TRUE(Winograd::suits(c.weights.shape(), c.placed, c.x.dim(0)));
    const Tensor expected = c.expected();
    EXPECT_TRUE(isClose(Convolution({.window = c.window})(c.x, c.weights, c.bias), expected));

    const Ints last = orderFor(Layout::ChannelsLast, 4);
    for (const int lanes : {8, 16}) {
      const Winograd method(c.weights, c.placed, Layout::ChannelsLast, lanes);
      const Tensor wanted = transpose(expected, last);
      EXPECT_TRUE(
          isClose(resultOf(method, transpose(c.x, last), c.bias, wanted.shape(), c.weights.dim(0)), wanted));
    }
  });
}

TEST(Winograd, IsExactOnCodes) {
  if (cells::lanesHere() == 0) GTEST_SKIP() << "This processor has no AVX2.";
  forEachSeed(4, [](std::mt19937& random) {
    WideCase c(random);
    c.x = randomCodes(random, {c.x.dim(0), 32, c.x.dim(2), c.x.dim(3)});
    c.weights = randomCodes(random, {32, 32, 3, 3});
    c.bias = {};
    const Tensor expected = c.expected();
    const Winograd method(pairedCodes(c.weights, unitScale()), c.placed, Layout::ChannelsFirst, 8);
    EXPECT_EQ(resultOf(method, pairedCodes(c.x, unitScale()), {}, expected.shape(), 32).toInts(),
              expected.toInts());
  });
}

TEST(PlanarConvolution, AgreesWithThePlainSumAndIsExactOnCodes) {
  if (cells::lanesHere() == 0) GTEST_SKIP() << "This processor has no AVX2.";
  int tried = 0;
  forEachSeed(16, [&](std::mt19937& random) {
    Case c(random);
    c.axes = 2;
    c.inputs = randomBetween(random, 1, 3);
    c.outputs = randomBetween(random, 16, 19);
    c.window = randomWindow(random, 2);
    c.spatial = {randomBetween(random, 9, 22), randomBetween(random, 5, 18)};
    const PlacedWindow placed = placeWindow(c.window, c.spatial);
    const Tensor x = randomCodes(random, Ints{c.input[0], c.inputs} + c.spatial);
    const Tensor weights = randomCodes(random, Ints{c.outputs, c.inputs} + c.window.size);
    if (!PlanarConvolution::suits(weights.shape(), placed)) return;
    ++tried;
    // Sums this small are exact in float too.
    const Tensor bias = randomCodes(random, {c.outputs});
    const Tensor expected = plainConvolution(c, x, weights, bias);
    EXPECT_EQ(resultOf(PlanarConvolution(weights, placed), x, bias, expected.shape(), c.outputs).toInts(),
              expected.toInts());
    const PlanarConvolution ofCodes(pairedCodes(weights, unitScale()), placed);
    EXPECT_EQ(resultOf(ofCodes, pairedCodes(x, unitScale()), bias, expected.shape(), c.outputs).toInts(),
              expected.toInts());
  });
  EXPECT_GE(tried, 6);
}

TEST(DepthwiseConvolution, AgreesWithThePlainSum) {
  if (cells::lanesHere() == 0) GTEST_SKIP() << "This processor has no AVX2.";
  forEachSeed(40, [](std::mt19937& random) {
    Case c(random);
    c.axes = 2;
    c.inputs = 1;
    c.window = randomWindow(random, 2);
    c.spatial = {randomBetween(random, 5, 12), randomBetween(random, 5, 27)};
    const Tensor x = randomCodes(random, Ints{c.input[0], c.groups} + c.spatial);
    const Tensor weights = randomCodes(random, Ints{c.groups * c.outputs, 1} + c.window.size);
    const Tensor bias = randomCodes(random, {weights.dim(0)});
    const Tensor expected = plainConvolution(c, x, weights, bias);
    Tensor result = Tensor::filled(DType::Float32, expected.shape(), NAN);
    DepthwiseConvolution(weights, placeWindow(c.window, c.spatial))
        .run(x, bias.values<float>().data(), result.mutableValues<float>().data());
    EXPECT_EQ(result.toDoubles(), expected.toDoubles());
  });
}

/// The rows are summed together with the cells between them, which must reach no result.
TEST(DepthwiseConvolution, KeepsAnInfiniteValueInsideItsWindows) {
  Tensor x = Tensor::filled(DType::Float32, {1, 2, 6, 6}, 1);
  x.mutableValues<float>()[5 * 6] = INFINITY;
  const Convolution convolve({.window = {.before = {1, 1}, .after = {1, 1}}});
  const std::vector<double> sums = convolve(x, Tensor::filled(DType::Float32, {2, 1, 3, 3}, 1)).toDoubles();
  EXPECT_EQ(std::ranges::count_if(sums, [](double sum) { return !std::isfinite(sum); }), 4);
}

/// Each has enough work to be cut into parts. One output at a time is too few for that.
TEST(DirectConvolution, GivesInPartsWhatItGivesForEachOutputAlone) {
  std::mt19937 random(1);
  for (const auto& [groups, inputs, length] :
       {std::tuple(1, 24, 160), std::tuple(3, 24, 160), std::tuple(6, 24, 160), std::tuple(192, 1, 4000)}) {
    const Tensor x = randomCodes(random, {2, std::int64_t{groups} * inputs, length});
    const Tensor weights = randomCodes(random, {192, inputs, 5});
    const Tensor bias = randomCodes(random, {192});
    const Crew crew(2);
    const Tensor first = Convolution({})(x, weights, bias);
    const Tensor last = Convolution({.layout = Layout::ChannelsLast})(transpose(x, {0, 2, 1}), weights, bias);
    EXPECT_TRUE(identical(transpose(last, {0, 2, 1}), first)) << groups;
    for (const std::int64_t output : {0, 63, 64, 127, 128, 191}) {
      const auto own = [&](const Tensor& all, int axis) { return sliceAxis(all, axis, output, output + 1); };
      const std::int64_t group = output / (192 / groups);
      const Tensor alone = Convolution({})(sliceAxis(x, 1, group * inputs, (group + 1) * inputs),
                                           own(weights, 0), own(bias, 0));
      EXPECT_TRUE(identical(own(first, 1), alone)) << groups << ' ' << output;
    }
  }
}

TEST(PairedCodes, AreAbsentUnlessEachValueIsOnItsGrid) {
  const Tensor scales = Tensor::list<float>({0.1F, 3});
  const auto codesOf = [&](float last) {
    return pairedCodes(Tensor::of<float>({2, 3, 1}, {7 * 0.1F, -255 * 0.1F, 0, -3, 765, last}), scales);
  };
  EXPECT_EQ(codesOf(6).toInts(), (Ints{-255 * 65536 + 7, 0, 255 * 65536 + 65535, 2}));
  for (const float last : {std::nextafter(6.0F, 7.0F), 768.0F, NAN, INFINITY})
    EXPECT_FALSE(codesOf(last)) << last;
}

TEST(Convolution, GivesTheSameWhetherOrNotItsExpectedScalesHold) {
  forEachSeed(3, [](std::mt19937& random) {
    const ExpectedScales scales{Tensor::scalar(0.003F), Tensor::filled(DType::Float32, {32}, 0.0007)};
    const auto real = [](const Tensor& codes, const Tensor& scale) {
      return mapElements(codes, [step = static_cast<float>(scale.at(0))](auto code) { return code * step; });
    };
    const Tensor x = real(randomCodes(random, {1, 32, 13, 14}), scales.input);
    const Tensor weights = real(randomCodes(random, {32, 32, 3, 3}), scales.weights);
    const Tensor bias = randomFloats(random, {32});
    for (const std::int64_t stride : {1, 2}) {
      const ConvolutionOptions options{.window = {.strides = {stride, stride}}};
      const Convolution expecting(options, scales);
      for (const Tensor& input : {x, randomFloats(random, x.shape()), x}) {
        for (const Tensor& taps : {weights, randomFloats(random, weights.shape())})
          EXPECT_TRUE(isClose(expecting(input, taps, bias), Convolution(options)(input, taps, bias)));
      }
    }
  });
}

TEST(Convolution, SumsTheLargestCodesWithoutOverflow) {
  for (const std::int64_t channels : {896, 1024}) {
    const Tensor x = Tensor::filled(DType::Float32, {1, channels, 8, 8}, 255);
    const Tensor weights = Tensor::filled(DType::Float32, {32, channels, 3, 3}, -255);
    // Where floats are summed, they lose a few digits. An overflow would lose them all.
    const std::vector<double> sums = Convolution({}, {unitScale(), unitScale()})(x, weights).toDoubles();
    for (const double sum : sums) ASSERT_NEAR(sum / (-255.0 * 255 * 9 * channels), 1, 1e-3);
  }
}

TEST(Convolution, GivesTheSameBitsOnAnyNumberOfThreads) {
  forEachSeed(2, [](std::mt19937& random) {
    for (const std::int64_t side : {7, 31}) {
      const Tensor x = randomFloats(random, {1, 32, side, side});
      for (const std::int64_t size : {1, 3}) {
        const Tensor weights = randomFloats(random, {256, 32, size, size});
        const Tensor alone = Convolution({})(x, weights);
        const Crew crew(3);
        EXPECT_TRUE(identical(Convolution({})(x, weights), alone));
      }
    }
  });
}

TEST(Winograd, KeepsAHugeOrInfiniteValueInsideItsWindows) {
  const Tensor ones = Tensor::filled(DType::Float32, {32, 32, 3, 3}, 1);
  for (const float huge : {0x1p100F, INFINITY}) {
    Tensor x = Tensor::filled(DType::Float32, {1, 32, 8, 8}, 1);
    x.mutableValues<float>()[3 * 8 + 4] = huge;
    const Tensor expected = tabulate({1, 32, 6, 6}, [&](const Ints& at) {
      return std::abs(at[2] - 2) <= 1 && std::abs(at[3] - 3) <= 1 ? huge : 32 * 9;
    });
    EXPECT_EQ(Convolution({})(x, ones).toDoubles(), expected.toDoubles());
  }
}

TEST(Convolution, FollowsAChangeOfWeightsOrShape) {
  const Convolution convolve({});
  for (const float factor : {1.0F, 2.0F, 3.0F, 1.0F}) {
    for (const std::int64_t length : {2, 3}) {
      const Tensor x = Tensor::filled(DType::Float32, {1, 1, length}, 5);
      EXPECT_TRUE(isClose(convolve(x, Tensor::of<float>({1, 1, 1}, {factor})),
                          Tensor::filled(DType::Float32, x.shape(), 5 * factor)));
    }
  }
}

TEST(Convolution, PutsOddSamePaddingAtTheEndOrTheStart) {
  const Tensor x = Tensor::of<float>({1, 1, 3}, {1, 2, 4});
  const Tensor ones = Tensor::of<float>({1, 1, 2}, {1, 1});
  EXPECT_EQ(Convolution({.window = {.padding = Padding::SameUpper}})(x, ones).toInts(), (Ints{3, 6, 4}));
  EXPECT_EQ(Convolution({.window = {.padding = Padding::SameLower}})(x, ones).toInts(), (Ints{1, 3, 6}));
}

TEST(Convolution, IsExactOnSumsThatFloatCannotHold) {
  forEachSeed(12, [](std::mt19937& random) {
    const Case c(random);
    const Tensor x = toFloat(randomIntegers(random, DType::Int32, c.input, -65535, 65535));
    const Shape shape = Ints{c.groups * c.outputs, c.inputs} + c.window.size;
    const Tensor weights = toFloat(randomIntegers(random, DType::Int32, shape, -255, 255));
    const Tensor sums = Convolution({.window = c.window, .groups = c.groups}).exact(x, weights);
    EXPECT_EQ(sums.toInts(), plainConvolution(c, x, weights, {}).toInts());
  });
}

TEST(Convolution, IsExactOnManyChannelsOfExtremeCodes) {
  const Tensor codes = Tensor::filled(DType::Float32, {1, 513, 3, 3}, 255);
  EXPECT_EQ(Convolution({}).exact(codes, codes).toInts(), Ints{513 * 9 * 255 * 255});
}

TEST(Convolution, NamesWeightsThatDoNotFit) {
  const auto run = [] {
    Convolution({})(Tensor::zeros(DType::Float32, {1, 3, 4}), Tensor::zeros(DType::Float32, {1, 2, 1}));
  };
  EXPECT_TRUE(failsWith(run, "weights of shape 1×2×1 do not fit an input of shape 1×3×4"));
}

TEST(TransposedConvolution, AgreesWithScatteringEachInput) {
  forEachSeed(20, [](std::mt19937& random) {
    const Case c(random);
    const Tensor x = randomFloats(random, c.input);
    const Tensor weights = randomFloats(random, Ints{c.groups * c.inputs, c.outputs} + c.window.size);
    const Ints extra = randomList(random, c.axes, 0, 1);
    Shape shape{x.dim(0), c.groups * c.outputs};
    for (int axis = 0; axis < c.axes; ++axis) {
      shape.push_back(tapAt(c.window, axis, c.spatial[axis] - 1, c.window.size[axis] - 1) + 1 -
                      c.window.after[axis] + extra[axis]);
    }
    std::vector<double> expected(elementCount(shape));
    forEachIndex(c.input, [&](const Ints& at) {
      forEachIndex(Ints{c.outputs} + c.window.size, [&](const Ints& tap) {
        std::int64_t offset = at[0] * shape[1] + at[1] / c.inputs * c.outputs + tap[0];
        for (int axis = 0; axis < c.axes; ++axis) {
          const std::int64_t target = tapAt(c.window, axis, at[axis + 2], tap[axis + 1]);
          if (target < 0 || target >= shape[axis + 2]) return;
          offset = offset * shape[axis + 2] + target;
        }
        expected[offset] += elementAt(x, at) * elementAt(weights, Ints{at[1]} + tap);
      });
    });
    const TransposedConvolutionOptions options{
        {c.window, Layout::ChannelsFirst, WeightLayout::IOHW, c.groups}, extra};
    EXPECT_TRUE(isClose(convolveTransposed(x, weights, {}, options), Tensor::of(shape, expected)));
  });
}

}  // namespace
}  // namespace ql::test
