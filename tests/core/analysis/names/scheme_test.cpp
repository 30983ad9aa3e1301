#include "core/analysis/model/scheme.h"

#include <algorithm>

#include "core/report/report.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql {
namespace {

using test::Sketch;

/// A float stem, a quantized layer, and a head whose result stays float.
ModelPtr partlyQuantized() {
  Sketch sketch;
  sketch.declare("x", DType::Float32, {1, 4, 3, 3})
      .constant("w0", Tensor::filled(DType::Float32, {4, 4, 1, 1}, 1));
  sketch.node("Conv", "=stem", {"x", "w0"}, {"a"}).qdq("a");
  sketch.quantizedWeights("w1", {4, 4, 1, 1}, true).node("Conv", "middle", {"a_dq", "w1"}, {"b"});
  sketch.node("Relu", "relu", {"b"}, {"c"}).qdq("c", -128);
  return sketch.quantizedWeights("w2", {2, 4, 1, 1}, true).node("Conv", "head", {"c_dq", "w2"}, {"y"}).open();
}

TEST(Scheme, SaysHowAModelIsQuantizedAndWhatIsLeftInFloat) {
  const ModelPtr model = partlyQuantized();
  const QuantizationScheme scheme = describeScheme(*model);
  EXPECT_EQ(scheme.sentence,
            "Weights are int8 (per channel, symmetric), and activations are int8 (per tensor, asymmetric).");
  EXPECT_EQ(scheme.weightBytesAsFloat, (16 + 16 + 8) * 4);
  EXPECT_EQ(scheme.weightBytes, 16 * 4 + 16 + 8);
  std::vector<std::string> layers;
  layers.reserve(scheme.floatLayers.size());
  for (const auto& [node, reason] : scheme.floatLayers)
    layers.push_back(model->names.ofNode(node) + ": " + reason);
  EXPECT_EQ(layers, (std::vector<std::string>{"=stem: Its weights are not quantized.",
                                              "head: Its result is not quantized."}));
}

TEST(Scheme, CountsOnlyLayersWithWeightsWhereActivationsStayFloat) {
  Sketch sketch;
  sketch.quantizedWeights("w", {4, 4})
      .node("MatMul", "dense", {"x", "w"}, {"a"})
      .node("Tanh", "tanh", {"a"}, {"y"});
  const QuantizationScheme scheme = describeScheme(*sketch.open());
  EXPECT_EQ(scheme.sentence, "Weights are int8 (per tensor, symmetric), and activations stay float.");
  EXPECT_TRUE(scheme.floatLayers.empty());
}

TEST(Scheme, ListsQuantizersOfThirtyTwoBitsAsIdle) {
  OpenModel model = *partlyQuantized();
  model.quantizers[0].quantization.grid = Grid::ofBits(32, false);
  EXPECT_EQ(describeScheme(model).idleQuantizers, std::vector{0});
}

TEST(Reports, CarryNamesAndQuantizers) {
  const Results report = withDescriptions({.model = partlyQuantized()});
  EXPECT_NE(toCsv(report, "names").find("'=stem"), std::string::npos);
  const std::string quantizers = toCsv(report, "quantizers");
  EXPECT_EQ(std::ranges::count(quantizers, '\n'), 1 + 4);
  for (const std::string& text : {toText(report), toJson(report), toHtml(report)})
    EXPECT_NE(text.find("Its result is not quantized."), std::string::npos);
  EXPECT_TRUE(test::failsWith([&] { toCsv(report, "blockers"); }, "it has operators, findings"));
}

}  // namespace
}  // namespace ql
