#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <algorithm>

#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/pair_samples.h"
#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

void expectOnnxRuntimesFigures(const Path& quantized, const char* key) {
  const Bytes text = readFile(sourcePath("tests/fixtures/example/expected.json"));
  const QJsonDocument oracle = QJsonDocument::fromJson(QByteArrayView(text.text()).toByteArray());
  const Sided<ModelPtr> models{openModel(":/example/float.onnx"), openModel(quantized)};
  Progress progress;
  const auto comparison =
      compareModels(models, *openSamples({.path = ":/example/inputs.npz"}, models), {}, progress);

  EXPECT_NEAR(comparison->outputs[0].accuracy.reference, oracle["reference_accuracy"].toDouble(), 1e-9);
  EXPECT_NEAR(comparison->outputs[0].accuracy.quantized, oracle[key]["accuracy"].toDouble(), 0.01);
  std::map<std::string, double> expected;
  for (const QJsonValue layer : oracle[key]["layers"].toArray())
    expected[layer["reference"].toString().toStdString()] = layer["sqnr_db"].toDouble();
  EXPECT_GE(comparison->layers.size(), expected.size() - 1)
      << "only Flatten, which rounds nothing, may be left out";
  for (const LayerResult& layer : comparison->layers) {
    const std::string& name = comparison->nameOf(layer, Side::Reference);
    EXPECT_NEAR(layer.accumulated.sqnrDb, expected.at(name), 0.05) << name;
  }
}

TEST(Example, GivesOnnxRuntimesFigures) { expectOnnxRuntimesFigures(":/example/quantized.onnx", "faulty"); }

TEST(Example, GivesOnnxRuntimesFiguresWithoutItsMistake) {
  expectOnnxRuntimesFigures(sourcePath("tests/fixtures/example/sound.onnx"), "sound");
}

TEST(GeneratedSamples, SpreadOverTheRangeThatTheQuantizedModelExpects) {
  const Model reference = modelTaking({{"x", DType::Float32, {{1}, {500}}}});
  Model quantized = modelTaking({{"renamed", DType::Float32, {{1}, {500}}}}, [](GraphBuilder& builder) {
    const ValueId scale = builder.addConstant("scale", Tensor::scalar(2.0F));
    builder.addNode({.op = "QuantizeLinear",
                     .inputs = {builder.valueNamed("renamed"), scale},
                     .outputs = {builder.valueNamed("codes")}});
    builder.addOutput(builder.valueNamed("codes"));
  });
  quantized.opsets[""] = 13;
  const Sided<ModelPtr> models{openModel(std::make_shared<Model>(reference)),
                               openModel(std::make_shared<Model>(quantized))};
  const auto [lowest, highest] = std::ranges::minmax(openSamples({}, models)->read(0)[0].toDoubles());
  EXPECT_NEAR(lowest, 60, 60);
  EXPECT_NEAR(highest, 450, 60);
}

}  // namespace
}  // namespace ql::test
