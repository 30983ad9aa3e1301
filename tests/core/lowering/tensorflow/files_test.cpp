#include <algorithm>

#include "tests/core/lowering/tensorflow/graphs.h"

namespace ql::test {
namespace {

std::vector<std::string> namesOf(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const ValueId value : values) names.push_back(graph.values[value].name);
  return names;
}

bool hasOperator(const Graph& graph, const std::string& op) {
  return std::ranges::count(graph.nodes, op, &Node::op) > 0;
}

TEST(TensorFlowFiles, AGraphWithVariablesShowsItsModelAndAsksToBeFrozen) {
  for (const char* name : {"unfrozen/model.ckpt.meta", "unfrozen/graph.pbtxt"}) {
    const auto model = readModel(fixture(name));
    const Graph& graph = *model->graph;
    EXPECT_EQ(namesOf(graph, graph.inputs), std::vector<std::string>{"x"});
    EXPECT_EQ(namesOf(graph, graph.outputs), std::vector<std::string>{"y"});
    EXPECT_FALSE(hasOperator(graph, "SaveV2"));
    const Tensor x = Tensor::zeros(DType::Float32, {1, 4});
    EXPECT_TRUE(failsWith([&] { runIn(Form::Written, *lowerModel(*model), x, "y"); }, "must be frozen"));
  }
}

TEST(TensorFlowFiles, ASavedModelOpensByFolderOrFileWithItsFunctionsInlined) {
  for (const char* name : {"saved_model", "saved_model/saved_model.pb"}) {
    const auto model = readModel(fixture(name));
    EXPECT_EQ(model->format, Format::TensorFlow);
    EXPECT_TRUE(model->producer.starts_with("TensorFlow 2.19"));
    EXPECT_EQ(namesOf(*model->graph, model->graph->inputs), std::vector<std::string>{"serving_default_x"});
    EXPECT_TRUE(hasOperator(*model->graph, "Conv2D"));
    EXPECT_FALSE(hasOperator(*model->graph, "StatefulPartitionedCall"));
  }
}

TEST(TensorFlowFiles, TextIsReadAsEditorsSaveIt) {
  const std::string text = "# exported\r\n" + placeholder("x") + "\r\n" + node("y", "Neg", {"x:0"});
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += {letter, '\0'};
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, wide})
    EXPECT_EQ(run(saved, Tensor::scalar(2.0F)).item(), -2);
}

TEST(TensorFlowFiles, AShortListOfValuesRepeatsItsLast) {
  const auto model =
      modelOf(node("c", "Const", {}, floatsAttr("value", {4}, {1, 2})) + node("y", "Neg", {"c"}));
  EXPECT_TRUE(isClose(model->graph->values[model->graph->findValue("c")].constant,
                      Tensor::list<float>({1, 2, 2, 2})));
}

TEST(TensorFlowFiles, ALoopOpensButDoesNotRun) {
  const std::string text = placeholder("x") + node("enter", "Enter", {"x"}) +
                           node("y", "Merge", {"enter", "next"}) + node("next", "NextIteration", {"y"});
  EXPECT_EQ(lowerModel(*modelOf(text))->refusals().size(), 3);
}

TEST(TensorFlowFiles, DamageIsNamed) {
  const std::string recursive =
      "library { function { signature { name: 'f' } node_def { name: 'again' op: 'f' } } }";
  std::string nested = "node { name: 'x' op: 'NoOp' ";
  for (int depth = 0; depth < 100'000; ++depth) nested += "a { ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {placeholder("x") + "node { name: 'y' op: ", "line 2"},
      {node("y", "Neg", {"x"}), "tensor 'x' is used, but nothing defines it"},
      {placeholder("x") + node("y", "Neg", {"x:-1"}), "'x:-1' is not the name of a tensor"},
      {placeholder("x") + placeholder("x"), "two nodes are named 'x'"},
      {node("a", "Neg", {"b"}) + node("b", "Neg", {"a"}), "cycle"},
      {node("c", "Const", {}, floatsAttr("value", {1 << 20, 1 << 20}, {1})), "past the limit"},
      {node("c", "Const", {}, floatsAttr("value", {1}, {1, 2})), "node 'c': 2 values"},
      {placeholder("x") + node("y", "Unpack", {"x"}, attr("num", "i: 4000000000")), "past the limit"},
      {node("call", "f", {}) + recursive, "nested past the limit"},
      {nested, "line 1"},
  };
  for (const auto& each : cases)
    EXPECT_TRUE(failsWith([&] { modelOf(each.first); }, each.second)) << each.second;
}

TEST(TensorFlowFiles, ChangedBytesGiveAResultOrAnError) {
  const Scratch scratch;
  std::mt19937 random(4);
  const Tensor x = randomFloats(random, {2, 6, 5, 4});
  int opened = 0;
  int refused = 0;
  for (const char* name : {"layers.pb", "movement.pb", "quantizers.pb", "saved_model/saved_model.pb"}) {
    const std::string original(readFile(fixture(name)).text());
    for (int trial = 0; trial < 60; ++trial) {
      std::string bytes = original;
      const std::int64_t place = randomBetween(random, 0, std::ssize(bytes) - 1);
      bytes[place] = static_cast<char>(randomBetween(random, 0, 15));
      if (trial % 10 == 0) bytes.resize(place);
      try {
        const auto plan = lowerModel(*readModel(scratch.write("damaged.pb", bytes)));
        ++opened;
        runPlan(*plan, {x}, slotsOf(plan->graph().outputs));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(opened, 0);
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace ql::test
