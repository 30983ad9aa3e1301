#include <algorithm>

#include "core/formats/samples/array_file.h"
#include "core/graph/choices.h"
#include "tests/core/lowering/tensorflow/graphs.h"

namespace ql::test {
namespace {

/// The first array of a fixture is its input, and the others are what TensorFlow 2.19 computed.
void expectTensorFlowsResults(const Model& model, const std::string& name, Form form, double tolerance) {
  const auto plan = lowerModel(model);
  for (const Refusal& refusal : plan->refusals())
    ADD_FAILURE() << model.graph->labelOf(refusal.node) << ": " << refusal.reason;
  const std::vector<NamedTensor> arrays = readNpz(fixture(name + ".npz"));
  ASSERT_EQ(arrays[0].name, "x");
  ASSERT_GT(arrays.size(), 1);
  for (const auto& [tensor, expected] : std::span(arrays).subspan(1)) {
    // Next to a tie, only TensorFlow's own order of operations gives TensorFlow's result.
    if (form == Form::Canonical && tensor == "out/ties") continue;
    const Tensor actual = runIn(form, *plan, arrays[0].tensor, tensor);
    EXPECT_EQ(actual.type(), expected.type()) << tensor;
    EXPECT_TRUE(isClose(actual, expected, tolerance)) << tensor;
  }
}

std::vector<Meaning> quantizersOf(const Plan& plan) {
  std::vector<Meaning> found;
  for (const Step& step : plan.steps()) {
    if (step.meaning.role == Role::FakeQuantize) found.push_back(step.meaning);
  }
  return found;
}

TEST(TensorFlowOperators, AgreeWithTensorFlowInBothForms) {
  for (const std::string name : {"layers", "elementwise", "movement", "quantizers"}) {
    for (const Form form : {Form::Written, Form::Canonical})
      expectTensorFlowsResults(*readModel(fixture(name + ".pb")), name, form, 1e-5);
  }
}

TEST(TensorFlowOperators, QuantizersAreExactAsWritten) {
  expectTensorFlowsResults(*readModel(fixture("quantizers.pb")), "quantizers", Form::Written, 0);
}

TEST(TensorFlowOperators, EachQuantizerIsOneCanonicalStep) {
  std::vector<std::string> found;
  for (const Meaning& meaning : quantizersOf(*lowerModel(*readModel(fixture("quantizers.pb")))))
    found.push_back(fmt::format("{} {}", meaning.spelling, meaning.grid.bits()));
  const std::vector<std::string> expected{"FakeQuant 8", "FakeQuant 5",  "FakeQuant 8",   "FakeQuant 8",
                                          "FakeQuant 4", "PocketFlow 3", "PocketFlow 32", "PocketFlow 3"};
  EXPECT_EQ(found, expected);
}

TEST(TensorFlowOperators, PocketFlowAsksForItsBitWidth) {
  const auto model = readModel(fixture("bit_list.pb"));
  const auto plan = lowerModel(*model);
  ASSERT_EQ(plan->refusals().size(), 2);
  EXPECT_NE(plan->refusals()[0].reason.find("--set a_bit_list=8"), std::string::npos);

  const auto chosen = applyChoices({model}, {.inputValues = {{"a_bit_list", 4}}})[0];
  expectTensorFlowsResults(*chosen, "bit_list", Form::Written, 0);
  EXPECT_EQ(quantizersOf(*lowerModel(*chosen)).at(1).grid.bits(), 4);
}

TEST(TensorFlowOperators, ChosenOutputsDropTheRest) {
  const auto model = readModel(fixture("movement.pb"));
  const auto chosen =
      applyChoices({model}, {.outputs = {"out/branch:0"}, .inputValues = {{"training", 1}}})[0];
  EXPECT_EQ(chosen->graph->findValue("out/tile"), kNone);
  ASSERT_EQ(chosen->graph->outputs.size(), 1);
  const Tensor ones = Tensor::filled(DType::Float32, {2, 6, 5, 4}, 1);
  EXPECT_TRUE(isClose(runIn(Form::Written, *lowerModel(*chosen), ones, "out/branch"),
                      Tensor::filled(DType::Float32, {3, 5}, -1)));
  EXPECT_TRUE(
      failsWith([&] { applyChoices({model}, {.outputs = {"nothing"}}); }, "no tensor named 'nothing'"));
  EXPECT_TRUE(
      failsWith([&] { applyChoices({model}, {.inputValues = {{"out/tile", 1}}}); }, "no input named"));
  EXPECT_TRUE(failsWith([&] { applyChoices({model}, {.inputValues = {{"training", 2}}}); }, "cannot hold 2"));
}

TEST(TensorFlowOperators, AnUnknownOperatorCostsOnlyWhatFollows) {
  const auto plan =
      lowerModel(*modelOf(placeholder("x") + node("y", "Relu", {"x"}) + node("z", "Magic", {"y"})));
  ASSERT_EQ(plan->refusals().size(), 1);
  EXPECT_EQ(runIn(Form::Written, *plan, Tensor::scalar(-2.0F), "y").item(), 0);
  EXPECT_TRUE(failsWith([&] { runIn(Form::Written, *plan, Tensor::scalar(1.0F), "z"); }, "node 'z' (Magic)"));
}

TEST(TensorFlowOperators, AnUnreadAttributeIsRefused) {
  const std::string text = placeholder("x") + node("y", "Relu", {"x"}, attr("leak", "f: 0.5"));
  EXPECT_TRUE(failsWith([&] { run(text, Tensor::scalar(1.0F)); }, "attribute 'leak'"));
}

TEST(TensorFlowOperators, ChannelsFirstEqualsChannelsLast) {
  const auto network = [](const std::string& format, const Ints& strides) {
    const std::string window = attr("data_format", "s: '" + format + "'") + attr("padding", "s: 'SAME'") +
                               intsAttr("strides", strides);
    return placeholder("x") + node("w", "Const", {}, floatsAttr("value", {2, 2, 1, 1}, {1, -2, 3, 0.5})) +
           node("c", "Conv2D", {"x", "w"}, window) +
           node("y", "AvgPool", {"c"}, window + intsAttr("ksize", strides));
  };
  std::mt19937 random(1);
  const Tensor x = randomFloats(random, {1, 7, 5, 1});
  EXPECT_TRUE(isClose(run(network("NCHW", {1, 1, 2, 1}), x.reshaped({1, 1, 7, 5})).reshaped({1, 2, 5, 1}),
                      run(network("NHWC", {1, 2, 1, 1}), x)));
}

}  // namespace
}  // namespace ql::test
