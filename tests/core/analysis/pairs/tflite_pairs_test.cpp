// An int8 TensorFlow Lite model against its float self, and against the same network in ONNX.
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/analysis/pair/pair_samples.h"
#include "tests/support/support.h"
#include "tests/support/tflite_network.h"

namespace ql::test {
namespace {

/// The files and the figures are those of tools/fixtures/make_pair_fixtures.py.
void expectRecordedFigures(const std::string& reference, const std::string& inputs) {
  const auto fixture = [](const std::string& name) { return sourcePath("tests/fixtures/pairs/" + name); };
  const Sided<ModelPtr> models{openModel(fixture(reference)), openModel(fixture("int8.tflite"))};
  Progress progress;
  const auto comparison =
      compareModels(models, *openSamples({.path = fixture(inputs)}, models), {}, progress);

  const auto expected = nlohmann::json::parse(readFile(fixture("expected.json")).text()).at(reference);
  ASSERT_EQ(comparison->layers.size(), expected["layers"].size());
  for (std::size_t index = 0; index < comparison->layers.size(); ++index) {
    const LayerResult& layer = comparison->layers[index];
    const nlohmann::json& recorded = expected["layers"][index];
    SCOPED_TRACE(recorded.dump());
    EXPECT_EQ(comparison->nameOf(layer, Side::Reference), recorded["reference"].get<std::string>());
    EXPECT_EQ(comparison->nameOf(layer, Side::Quantized), recorded["quantized"].get<std::string>());
    EXPECT_NEAR(layer.accumulated.sqnrDb, recorded["sqnr_db"], 0.001);
    EXPECT_NEAR(layer.accumulated.largest.size, recorded["largest_error"], 1e-5);
    EXPECT_FALSE(layer.doubtful);
  }
  ASSERT_EQ(comparison->outputs.size(), 1);
  EXPECT_NEAR(comparison->outputs[0].error.sqnrDb, expected["layers"].back()["sqnr_db"], 0.001);
  EXPECT_EQ(comparison->outputs[0].top1Agreement, expected["top1_agreement"].get<double>());
  EXPECT_EQ(comparison->judgement.answers(), Answers::Kept);
  EXPECT_TRUE(comparison->findings.empty());
}

TEST(ConvertedPair, HasTheInterpretersFigures) { expectRecordedFigures("float.tflite", "channels_last.npy"); }

TEST(ConvertedPair, HasBothRuntimesFiguresAcrossFormats) {
  expectRecordedFigures("float.onnx", "channels_first.npy");
}

class TfLitePair : public testing::Test {
 protected:
  void make(Architecture architecture) { make(randomNetwork(random, architecture)); }
  void make(Network network) {
    onnx = std::move(network);
    onnxInputs = randomInputs(random, onnx.input, 16);
    reference = toTfLite(onnx);
    inputs = withChannelsLast(onnxInputs);
  }
  TfLiteNetwork quantize(const Recipe& recipe = {}) const {
    return quantizeNetwork(reference, calibrate(reference, inputs), recipe);
  }
  /// With ONNX and with TensorFlow Lite as the reference.
  std::array<std::shared_ptr<const Comparison>, 2> compare(const TfLiteNetwork& quantized) const {
    return {compareNetworks(onnx, quantized, onnxInputs), compareNetworks(reference, quantized, inputs)};
  }
  std::string layerWithWeights(int position) const {
    Names names;
    for (const TfLiteOperator& each : reference.operators) {
      if (each.hasWeights()) names.push_back(each.name);
    }
    return names.at(position);
  }

  std::mt19937 random{1};
  Network onnx;
  Tensors onnxInputs;
  TfLiteNetwork reference;
  Tensors inputs;
};

/// The real values of a tensor of codes, by a plain loop.
Tensors realValuesOf(const TfLiteNetwork& network, const Tensors& inputs, const std::string& name) {
  const TfLiteTensor& coded = network.tensors.at(name);
  Tensors values = runOn(*network.open("quantized.tflite"), inputs, {name}).at(name);
  for (Tensor& codes : values) {
    codes = mapAlong(codes, 0, [&](double code, auto) {
      return (code - static_cast<double>(coded.zeroPoint)) * coded.scales.at(0);
    });
  }
  return values;
}

TEST_F(TfLitePair, ComputesInFloatWhatTheOnnxNetworkDoes) {
  for (const Architecture architecture : kTfLiteArchitectures) {
    make(architecture);
    const std::string output = onnx.operations.back().name;
    const Tensors wanted = withChannelsLast(runOn(*onnx.open("float.onnx"), onnxInputs, {output}).at(output));
    const Tensors found = runOn(*reference.open("float.tflite"), inputs, {output}).at(output);
    EXPECT_GT(plainSqnrDb(wanted, found), 100) << nameOf(architecture);
  }
}

TEST_F(TfLitePair, MeasuresEachLayerAsPlainLoopsDo) {
  for (const Architecture architecture : kTfLiteArchitectures) {
    make(architecture);
    const TfLiteNetwork quantized = quantize();
    const ModelPtr inFloat = reference.open("float.tflite");
    std::map<std::string, double> expected;
    for (const TfLiteOperator& each : reference.operators) {
      if (each.op == "RESHAPE" || each.op == "PAD") continue;
      expected[each.name] = plainSqnrDb(runOn(*inFloat, inputs, {each.name}).at(each.name),
                                        realValuesOf(quantized, inputs, each.name));
    }
    expected["x"] = plainSqnrDb(inputs, realValuesOf(quantized, inputs, "x_int8"));

    for (const auto& comparison : compare(quantized)) {
      SCOPED_TRACE(comparison->models.reference->file->path + ", " + nameOf(architecture));
      std::map<std::string, double> found;
      for (const LayerResult& layer : comparison->layers) {
        found[comparison->nameOf(layer, Side::Reference)] = layer.accumulated.sqnrDb;
        EXPECT_GT(layer.weights ? layer.weights->error.sqnrDb : 100, 40) << "weights are in one layout first";
      }
      EXPECT_EQ(found.size(), expected.size());
      for (const auto& [name, sqnrDb] : expected) EXPECT_NEAR(found[name], sqnrDb, 0.01) << name;
      EXPECT_EQ(std::ranges::count(comparison->findings, Severity::Error, &Finding::severity), 0);
    }
  }
}

TEST_F(TfLitePair, StaysCloseWithTheOperationsThatNoArchitectureHas) {
  Network network{.input = {1, 4, 2, 2}};
  std::string x = network.add("AveragePool", {"x"}, {{"kernel_shape", Ints{2, 2}}});
  x = network.add("Relu", {network.add("Flatten", {x})});
  x = network.add("Relu", {network.add("Tanh", {network.weighted(random, "Dense", x, {4, 6})})});
  const std::string scaled = network.add("Mul", {x, network.constant(Tensor::scalar(2.0F))});
  network.add("Concat", {scaled, network.add("Softmax", {x})}, {{"axis", std::int64_t{1}}});
  make(network);
  for (const auto& comparison : compare(quantize())) EXPECT_GT(comparison->outputs.at(0).error.sqnrDb, 30);
}

TEST_F(TfLitePair, FindsAPlantedFaultFromEitherReference) {
  make(Architecture::Residual);
  const std::string layer = layerWithWeights(1);
  const std::map<std::string, Recipe> faults{{"clipping", {.rangeFactor = {{layer, 0.1}}}},
                                             {"activation-lost", {.lostActivation = layer}}};
  for (const auto& [kind, recipe] : faults) {
    for (const auto& comparison : compare(quantize(recipe))) {
      ASSERT_FALSE(comparison->findings.empty()) << kind;
      const Finding& first = comparison->findings[0];
      EXPECT_EQ(nameOf(first.kind), kind);
      EXPECT_EQ(comparison->nameOf(comparison->layers.at(first.layer), Side::Reference), layer);
    }
  }
}

TEST_F(TfLitePair, MatchesALayerThatStaysInFloat) {
  make(Architecture::Gated);
  const std::string name = layerWithWeights(1);
  for (const auto& comparison : compare(quantize({.leftInFloat = {name}}))) {
    const auto layer = std::ranges::find(comparison->layers, name, [&](const LayerResult& each) {
      return comparison->nameOf(each, Side::Reference);
    });
    ASSERT_NE(layer, comparison->layers.end());
    EXPECT_EQ(comparison->nameOf(*layer, Side::Quantized), name + "_int8");
    EXPECT_EQ(layer->weights.copy().value().error.outcome, Outcome::Exact);
  }
}

}  // namespace
}  // namespace ql::test
