// The shares of the loss, the settings of the whole model, and the findings that need no planted fault.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/fault_scene.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

const Finding* findingOf(const std::vector<Finding>& findings, FindingKind kind) {
  const auto found = std::ranges::find(findings, kind, &Finding::kind);
  return found == findings.end() ? nullptr : &*found;
}

/// A chain of dense layers whose outputs are plain values.
class Chain : public testing::Test {
 protected:
  void make(int length) {
    for (std::string x = "x"; std::ssize(layers) < length;)
      layers.push_back(x = reference.weighted(random, "Dense", x, {12, 12}));
    inputs = randomInputs(random, reference.input, 16);
  }
  Network quantize(const Recipe& recipe) const {
    return quantizeNetwork(reference, calibrate(reference, inputs), recipe);
  }
  std::shared_ptr<const Comparison> compare(const Network& quantized) const {
    return compareNetworks(reference, quantized, inputs);
  }

  std::mt19937 random{1};
  Network reference{.input = {1, 20, 12}};
  Names layers;
  Tensors inputs;
};

TEST_F(Chain, SharesAreTheLossesOfEachRoundingAlone) {
  make(3);
  reference.rename({{layers[2], "y"}});
  const Recipe recipe{.activationBits = 16, .weightBits = 4};
  const auto comparison = compare(quantize(recipe));
  ASSERT_EQ(comparison->judgement.tasks.at(0).kind, TaskKind::Values);

  // Each layer's rounded weights in turn, in the float network.
  const Network quantized = quantize(recipe);
  const Tensors exact = runOn(*reference.open("a"), inputs, {"y"}).at("y");
  std::vector<double> losses;
  for (const Operation& layer : reference.operations) {
    const std::string weights =
        std::ranges::find(quantized.operations, layer.name, &Operation::name)->inputs[1];
    Network alone = reference;
    alone.constants[layer.inputs[1]] = runOn(*quantized.open("b"), {inputs[0]}, {weights}).at(weights)[0];
    losses.push_back(std::pow(10, -plainSqnrDb(exact, runOn(*alone.open("c"), inputs, {"y"}).at("y")) / 10));
  }
  const double total = std::reduce(losses.begin(), losses.end());
  for (int layer = 0; layer < 3; ++layer)
    EXPECT_NEAR(comparison->layers.at(layer + 1).weightShare, losses[layer] / total, 0.03) << layer;
}

TEST_F(Chain, NarrowWeightsAreSpreadAndNameTheSettingThatHelps) {
  make(6);
  const auto comparison = compare(quantize({.weightBits = 3}));
  EXPECT_EQ(comparison->verdict.answers, Answers::Lost);
  const Finding& first = comparison->findings.at(0);
  EXPECT_EQ(first.kind, FindingKind::Spread);
  EXPECT_EQ(first.severity, Severity::Error);
  EXPECT_EQ(first.proof.value().answers, Answers::Kept);
  EXPECT_TRUE(comparison->shares.settings.at(0).key.starts_with("8-bit-weights"));
}

TEST_F(Chain, FactorsThatCancelAreNoFault) {
  layers = {reference.add("Relu", {reference.weighted(random, "Dense", "x", {12, 12})})};
  reference.weighted(random, "Dense", layers[0], {12, 12});
  inputs = randomInputs(random, reference.input, 16);
  Network equalized = reference;
  const auto scale = [&](const std::string& name, int axis, double power) {
    Tensor& values = equalized.constants.at(name);
    values = mapAlong(values, axis, [&](double value, auto channel) {
      return value * std::pow(0.5 + 0.15 * channel, power);
    });
  };
  scale(reference.operations[0].inputs[1], 1, 1);
  scale(reference.operations[0].inputs[2], 0, 1);
  scale(reference.operations[2].inputs[1], 0, -1);
  const auto comparison =
      compare(quantizeNetwork(equalized, calibrate(equalized, inputs), {.weightBits = 7}));
  EXPECT_EQ(comparison->verdict.tone, Verdict::Tone::Sound);
  EXPECT_TRUE(comparison->layers.at(1).rescaled);
  EXPECT_GT(comparison->layers.at(1).accumulated.sqnrDb, 28);
}

TEST_F(Chain, ABiasIsRestoredBeforeItsChannelsAreSplitIntoHeads) {
  const std::string product = reference.weighted(random, "Dense", "x", {12, 12});
  const std::string heads =
      reference.add("Reshape", {product, reference.constant(Tensor::list(Ints{1, 20, 3, 4}))});
  reference.add("Tanh", {reference.add("Div", {heads, reference.constant(Tensor::scalar(2.0F))})});
  inputs = randomInputs(random, reference.input, 16);
  const auto comparison = compare(quantize({.biasScaleFactor = {{product, 8}}}));
  EXPECT_TRUE(comparison->failures.empty());
  EXPECT_EQ(comparison->findings.at(0).kind, FindingKind::BiasScale);
  EXPECT_LT(comparison->shares.rest, 1e-3);
}

TEST_F(Chain, WeightsLeftInFloatAreTold) {
  make(2);
  EXPECT_NE(findingOf(compare(reference)->findings, FindingKind::NotQuantized), nullptr);
  EXPECT_EQ(findingOf(compare(quantize({}))->findings, FindingKind::NotQuantized), nullptr);
}

TEST_F(Chain, ABadSampleIsToldAndChangesNoFigure) {
  make(2);
  const Network quantized = quantize({});
  const double clean = compare(quantized)->outputs[0].error.sqnrDb;
  inputs.insert(inputs.begin(), Tensor::filled(DType::Float32, reference.input, NAN));
  const auto comparison = compare(quantized);
  EXPECT_NEAR(comparison->outputs[0].error.sqnrDb, clean, 1e-9);
  EXPECT_NE(findingOf(comparison->findings, FindingKind::BadSample), nullptr);
}

TEST(Shares, AddUpAndLeaveNothingOfASoundPair) {
  for (const Architecture architecture : kArchitectures) {
    FaultScene scene(architecture, 0, 70);
    for (const ModelPtr& quantized : {scene.quantized(), toFloat16(scene.reference).open("half.onnx")}) {
      Progress progress;
      const auto comparison =
          compareModels({scene.openReference(), quantized}, SamplesInMemory(scene.inputs), {}, progress);
      double sum = 0;
      for (const RoundingShare& rounding : comparison->shares.roundings) sum += rounding.share;
      EXPECT_NEAR(sum, 1, 1e-3) << nameOf(architecture) << ' ' << quantized->file->path;
      EXPECT_LT(comparison->shares.rest, 1e-3) << nameOf(architecture) << ' ' << quantized->file->path;
    }
  }
}

TEST(Validity, ScalesForEachChannelNeedOpset13) {
  for (const int opset : {12, 13}) {
    const ModelPtr model = Sketch(Format::Onnx, opset)
                               .declare("x", DType::Float32, {1, 4})
                               .quantizedWeights("w", {4, 4}, true)
                               .node("MatMul", "product", {"x", "w"}, {"y"})
                               .open();
    EXPECT_EQ(findingOf(model->findings, FindingKind::Invalid) != nullptr, opset == 12);
  }
}

TEST(Validity, TensorFlowLiteFixesTheScaleOfASoftmax) {
  for (const float scale : {1.0F / 255, 1.0F / 256}) {
    const ModelPtr model = Sketch(Format::TfLite)
                               .quantized("x", DType::Int8, {1, 4}, {0.1F})
                               .quantized("y", DType::Int8, {1, 4}, {scale}, -128)
                               .node("SOFTMAX", "softmax", {"x"}, {"y"}, {{"beta", 1.0}})
                               .open();
    EXPECT_EQ(findingOf(model->findings, FindingKind::Invalid) != nullptr, scale != 1.0F / 256);
  }
}

}  // namespace
}  // namespace ql::test
