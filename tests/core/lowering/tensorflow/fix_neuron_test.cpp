#include "tests/core/lowering/tensorflow/graphs.h"

namespace ql::test {
namespace {

std::string fixNeuron(const std::string& name, const std::string& input, int mode, int position,
                      int phase = 1, int method = 1, int bits = 8) {
  const auto integer = [](const char* key, int value) { return attr(key, fmt::format("i: {}", value)); };
  return node(name, "FixNeuron", {input},
              integer("mode", mode) + integer("quantize_pos", position) + integer("phase", phase) +
                  integer("method", method) + integer("bit_width", bits));
}

Tensor list(const std::vector<float>& values) { return Tensor::list(values); }

TEST(FixNeuron, WeightsAndActivationsBreakTiesDifferently) {
  const Tensor x = list({1.25F, -1.25F, 0.24999999F, 100, -100});
  EXPECT_TRUE(
      isClose(run(placeholder("x") + fixNeuron("y", "x", 0, 1), x), list({1.5, -1.5, 0, 63.5, -64}), 0));
  EXPECT_TRUE(
      isClose(run(placeholder("x") + fixNeuron("y", "x", 1, 1), x), list({1.5, -1, 0, 63.5, -64}), 0));
  EXPECT_TRUE(isClose(run(placeholder("x") + fixNeuron("y", "x", 1, -2), x), list({0, 0, 0, 100, -100}), 0));
}

TEST(FixNeuron, CalibrationAndTrainingChooseThePosition) {
  // With 4 bits, 4 fits under position 0 only. Position 1 cuts it to 3.5, but holds each half exactly.
  const Tensor x = list({4, 0.5, 1.5, 2.5});
  for (const int phase : {0, 2}) {
    const auto chosenBy = [&](int method) {
      return run(placeholder("x") + fixNeuron("y", "x", 1, 6, phase, method, 4), x);
    };
    EXPECT_TRUE(isClose(chosenBy(0), list({4, 1, 2, 3}), 0));
    EXPECT_TRUE(isClose(chosenBy(1), list({3.5, 0.5, 1.5, 2.5}), 0));
  }
  EXPECT_TRUE(isClose(run(placeholder("x") + fixNeuron("y", "x", 1, 0, 0), list({0, 0})), list({0, 0}), 0));
}

TEST(FixNeuron, DepthwiseWeightsMayFavourSmallValues) {
  const Tensor x = list({4, 0.25, 0.25});
  const auto chosenBy = [&](int method) {
    return run(placeholder("x") + fixNeuron("y", "x", 2, 0, 0, method, 4), x);
  };
  EXPECT_TRUE(isClose(chosenBy(1), list({4, 0, 0}), 0));
  EXPECT_TRUE(isClose(chosenBy(2), list({1.75, 0.25, 0.25}), 0));
}

std::string deployGraph(const Ints& inputPosition) {
  return placeholder("x", intsAttr("opos", {8, 6})) +
         node("fc", "MatMul", {"x"},
              floatsAttr("weights", {2, 2}, {0.5, -0.2578125, 0.75, 0.1171875}) +
                  floatsAttr("bias", {2}, {0.25, -0.125}) + intsAttr("ipos", inputPosition) +
                  intsAttr("wpos", {8, 7}) + intsAttr("bpos", {8, 8}) + intsAttr("opos", {8, 4})) +
         node("y", "LeakyReLU", {"fc"}, attr("alpha", "f: 0.75") + intsAttr("opos", {8, 4}));
}

TEST(FixNeuron, TheDeployFormEqualsItsEvaluationGraph) {
  const std::string evaluation =
      placeholder("x") + fixNeuron("xq", "x", 1, 6) +
      node("w", "Const", {}, floatsAttr("value", {2, 2}, {0.501F, -0.26F, 0.75F, 0.12F})) +
      fixNeuron("wq", "w", 0, 7) + node("b", "Const", {}, floatsAttr("value", {2}, {0.251F, -0.125F})) +
      fixNeuron("bq", "b", 0, 8) + node("fc", "MatMul", {"xq", "wq"}) + node("sum", "BiasAdd", {"fc", "bq"}) +
      node("leaky", "LeakyRelu", {"sum"}, attr("alpha", "f: 0.75")) + fixNeuron("y", "leaky", 1, 4);
  std::mt19937 random(2);
  const Tensor x = randomFloats(random, {200, 2}, -3, 3);
  EXPECT_TRUE(isClose(run(deployGraph({8, 6}), x), run(evaluation, x), 0));
}

TEST(FixNeuron, PositionsThatDisagreeAreNamed) {
  EXPECT_TRUE(failsWith([] { run(deployGraph({8, 5}), Tensor::zeros(DType::Float32, {1, 2})); },
                        "its ipos is [8, 5], but its inputs arrive with opos [8, 6]"));
}

}  // namespace
}  // namespace ql::test
