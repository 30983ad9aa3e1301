#include <gtest/gtest.h>

#include "core/formats/tensorflow/rewrite_ranges.h"
#include "core/kernels/fitting/weight_fit.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/rounding/quantize.h"
#include "core/repair/fitting/range_study.h"
#include "core/repair/plain/saturation.h"
#include "core/tensor/convert.h"
#include "tests/support/network.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

TEST(Packing, IsTheReverseOfUnpacking) {
  std::mt19937 random(1);
  for (const DType type :
       {DType::Int2, DType::UInt4, DType::Int4, DType::Int8, DType::Int32, DType::Float16, DType::BFloat16}) {
    const Tensor values = isFloat(type) ? cast(randomFloats(random, {3, 5}), type)
                                        : randomIntegers(random, type, {3, 5},
                                                         std::llround(std::max(infoOf(type).lowest, -9.0)),
                                                         std::llround(std::min(infoOf(type).highest, 9.0)));
    EXPECT_TRUE(identical(unpack(type, {3, 5}, Bytes::copyOf(pack(values))), values)) << nameOf(type);
  }
}

TEST(Patches, AreWhatAConvolutionReads) {
  const Tensor x = Tensor::of<float>({1, 1, 2, 2}, {1, 2, 3, 4});
  const PlacedWindow window = placeWindow({.size = {2, 2}, .before = {1, 0}, .after = {0, 0}}, {2, 2});
  const Tensor expected = Tensor::of<float>({2, 4}, {0, 0, 1, 2, 1, 2, 3, 4});
  EXPECT_TRUE(identical(samplePatches(x, 1, window, 9, 0), expected));
  EXPECT_TRUE(identical(samplePatches(x.reshaped({1, 2, 2, 1}), 3, window, 9, 0), expected));
}

TEST(ErrorFeedback, KeepsProductsBetterThanTheNearestCodes) {
  std::mt19937 random(2);
  // Forty inputs that follow five causes.
  const Tensor mixing = randomFloats(random, {5, 40});
  const auto inputs = [&] { return matmul(randomFloats(random, {2000, 5}), mixing); };
  InputMoments moments(1, 40, 1);
  moments.add(inputs());
  const Tensor weights = randomFloats(random, {8, 40});
  const Quantization quantization = scalesFor(weights, {.grid = Grid::ofBits(4, true)});
  const Tensor unseen = inputs();
  const auto decibelsOf = [&](const Tensor& codes) {
    return plainSqnrDb({matmul(unseen, weights, false, true)},
                       {matmul(unseen, dequantize(codes, quantization), false, true)});
  };
  EXPECT_GT(decibelsOf(roundWithFeedback(weights, quantization, moments, {}, 1)),
            decibelsOf(quantize(weights, quantization)) + 4);
}

TEST(RangeStudy, ShrinksOutlierChannelsAndGivesRoomWhereFoldsDiffer) {
  std::mt19937 random(3);
  const auto choose = [&](const std::function<double(int fold, std::int64_t channel)>& size) {
    std::vector folds(3, ChannelSpread(1, 8, 1));
    for (int fold = 0; fold < 3; ++fold)
      folds[fold].add(mapAlong(randomFloats(random, {500, 8}), 1,
                               [&](double value, auto channel) { return value * size(fold, channel); }));
    const Range any{-HUGE_VAL, HUGE_VAL};
    return repair::chooseRangeAndFactors({.folds = folds, .bounds = any, .felt = any, .mayBalance = true});
  };
  const repair::RangeChoice even = choose([](int, std::int64_t) { return 1; });
  EXPECT_TRUE(even.factors.empty());
  EXPECT_NEAR(even.range.highest, 1, 0.01);
  const repair::RangeChoice uneven =
      choose([](int, std::int64_t channel) { return channel == 3 ? 1 : 0.02; });
  ASSERT_EQ(uneven.factors.size(), 8);
  EXPECT_GT(uneven.factors[3], 8 * uneven.factors[0]);
  EXPECT_GT(choose([](int fold, std::int64_t) { return 1 + fold / 2.0; }).range.highest, 2.2);
}

TEST(Saturation, IsFoundForAnySpellingOfAnActivation) {
  const auto feltBy = [](const std::function<void(Network&)>& activation) {
    Network network{.input = {1, 4}};
    activation(network);
    const ModelPtr model = network.open("activation.onnx");
    return repair::feltRangeOf(*model->plan, model->graph().findValue("x"));
  };
  // x / (1 + exp(-x)) is -1/256 at -7.57.
  const Range silu = feltBy([](Network& n) { n.add("Mul", {"x", n.add("Sigmoid", {"x"})}); });
  EXPECT_EQ(silu.lowest, -7.75);
  EXPECT_EQ(silu.highest, HUGE_VAL);
  EXPECT_EQ(feltBy([](Network& n) { n.add("Mul", {"x", n.constant(Tensor::scalar(1e-7F))}); }).lowest,
            -HUGE_VAL);
  EXPECT_EQ(feltBy([](Network& n) { n.add("Add", {n.add("Relu", {"x"}), n.add("Softmax", {"x"})}); }).lowest,
            -HUGE_VAL);
}

TEST(TensorFlowRanges, AreReadBackAsTheyWereWritten) {
  const Path path = sourcePath("tests/fixtures/tensorflow/quantizers.pb");
  const ModelPtr before = openModel(path);
  std::map<std::string, Quantization> doubled;
  const auto nodeOf = [](const OpenModel& model, const Quantizer& quantizer) -> const Node& {
    return model.graph().nodes[model.plan->step(quantizer.step).node];
  };
  for (const Quantizer& quantizer : before->quantizers) {
    if (quantizer.step == kNone || !quantizer.quantization.perTensor() || quantizer.spelling != "FakeQuant")
      continue;
    Quantization& changed = doubled[nodeOf(*before, quantizer).name] = quantizer.quantization;
    changed.scale = Tensor::scalar(static_cast<float>(2 * changed.scale.item()));
  }
  ASSERT_GT(doubled.size(), 1);
  const Scratch scratch;
  const ModelPtr after = openModel(scratch.write("ranges.pb", withTensorFlowRanges(path, doubled)));
  std::size_t seen = 0;
  for (const Quantizer& quantizer : after->quantizers) {
    if (quantizer.step == kNone || !doubled.contains(nodeOf(*after, quantizer).name)) continue;
    const Quantization& expected = doubled.at(nodeOf(*after, quantizer).name);
    EXPECT_TRUE(isClose(quantizer.quantization.scale.reshaped({}), expected.scale));
    EXPECT_EQ(quantizer.quantization.zeroPointAt(0), expected.zeroPointAt(0));
    ++seen;
  }
  EXPECT_EQ(seen, doubled.size());
  EXPECT_TRUE(
      failsWith([&] { withTensorFlowRanges(path, {{"absent", doubled.begin()->second}}); }, "'absent'"));
}

}  // namespace
}  // namespace ql::test
