#include "core/analysis/coverage/coverage.h"

#include "core/analysis/coverage/node_facts.h"
#include "core/report/report.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql {
namespace {

using test::failsWith;
using test::Sketch;
using Strings = std::vector<std::string>;

const Path kFixture = test::sourcePath("tests/fixtures/targets/version1.json");

std::shared_ptr<const Coverage> check(const ModelPtr& model, const std::string& target = kFixture) {
  Progress progress;
  return checkCoverage(model, openTarget(target), progress);
}

Sketch image() {
  Sketch sketch;
  sketch.declare("x", DType::Float32, {1, 2, 8, 8});
  return sketch;
}

/// 4×4×4 results of 2×5×5 products each.
ModelPtr wideConvolution() {
  Sketch sketch = image();
  sketch.qdq("x").quantizedWeights("w", {4, 2, 5, 5}, true).node("Conv", "<conv>", {"x_dq", "w"}, {"a"});
  return sketch.qdq("a").node("Tanh", "tanh", {"a_dq"}, {"y"}).open();
}

Strings blockersOf(const Coverage& coverage) {
  Strings lines;
  for (const Blocker& blocker : coverage.chosen().blockers)
    lines.push_back(coverage.model->graph().labelOf(blocker.node) + ": " + blocker.value);
  return lines;
}

std::string targetWith(const std::string& keys) {
  return R"({"quantlens_target": 1, "name": "t", "source": "s", "version": "1", "formats": ["onnx"],
             "operators": ["Relu"], )" +
         keys + "}";
}

TEST(Coverage, ShowsEveryBlockerWithItsOwnValueAndJudgesGroupsAsOne) {
  const auto coverage = check(wideConvolution());
  EXPECT_EQ(blockersOf(*coverage), (Strings{"<conv>: kernel = [5, 5]", "<conv>: weights.scales = 4",
                                            "x_DQ: <conv>", "w_DQ: <conv>", "a_Q: <conv>", "tanh: "}));
  const TargetCoverage& result = coverage->chosen();
  EXPECT_EQ(result.blockers[0].fix, "Stack two.");
  EXPECT_EQ(result.blockers.back().support, Support::Unknown);
  EXPECT_EQ(result.headline, "Tiny NPU does not support 4 of 7 nodes.");
  EXPECT_EQ(result.work.unsupported, 4 * 4 * 4 * 2 * 5 * 5);
  EXPECT_EQ(result.nodes.percent(), "28.6%");
  EXPECT_EQ(result.types.unsupported, 3);
  EXPECT_EQ(result.partitions.size(), 3);
  for (const std::string& text : {toText({.coverage = coverage}), toJson({.coverage = coverage}),
                                  toCsv({.coverage = coverage}, "blockers"), toHtml({.coverage = coverage})})
    EXPECT_NE(text.find("kernel = [5, 5]"), std::string::npos);
  EXPECT_EQ(toHtml({.coverage = coverage}).find("<conv>"), std::string::npos);
}

TEST(Coverage, SaysUnknownBehindANodeThatCannotRun) {
  Sketch sketch = image();
  const ModelPtr model = sketch.node("Mystery", "m", {"x"}, {"a"}).node("Softmax", "s", {"a"}, {"y"}).open();
  EXPECT_EQ(check(model, "tensorrt")->chosen().support,
            (ById<NodeId, Support>{Support::Unsupported, Support::Unknown}));
  EXPECT_EQ(check(model, "")->chosen().support,
            (ById<NodeId, Support>{Support::Unsupported, Support::Supported}));
}

TEST(Coverage, PartitionsRunInOrderAndTakeTurns) {
  std::mt19937 random(5);
  for (int round = 0; round < 20; ++round) {
    Sketch sketch = image();
    Strings values{"x"};
    for (int index = 0; index < 12; ++index) {
      const std::string name = "n" + std::to_string(index);
      sketch.node(random() % 3 == 0 ? "Sub" : "Add", name, {values[random() % values.size()], values.back()},
                  {name});
      values.push_back(name);
    }
    const auto coverage = check(sketch.open());
    const TargetCoverage& result = coverage->chosen();
    const Graph& graph = coverage->model->graph();
    std::size_t runs = 1;
    for (const NodeId node : graph.nodes.ids()) {
      EXPECT_EQ(result.partitions[result.partitionOfNode[node]].onTarget, graph.nodes[node].op == "Add");
      const NodeId before(node.index() - 1);
      if (before == kNone) continue;
      EXPECT_LE(result.partitionOfNode[before], result.partitionOfNode[node]);
      runs += graph.nodes[node].op != graph.nodes[before].op ? 1 : 0;
    }
    EXPECT_EQ(result.partitions.size(), runs);
  }
}

TEST(Coverage, OnlyOnePartitionIsMappedWhereTheRestFallsBack) {
  const test::Scratch scratch;
  Sketch sketch = image();
  sketch.node("Relu", "a", {"x"}, {"a"}).node("Tanh", "b", {"a"}, {"b"}).node("Relu", "c", {"b"}, {"c"});
  const auto coverage = check(
      sketch.open(), scratch.write("t.json", "\xEF\xBB\xBF" + targetWith(R"("on_miss": "fallback-rest")")));
  EXPECT_EQ(coverage->chosen().partitionOfNode, (ById<NodeId, int>{0, 1, 1}));
}

TEST(Coverage, ShippedTargetsKnowTheirLimits) {
  EXPECT_EQ(shippedTargets().size(), 12);
  for (std::size_t index = 0; index < shippedTargets().size(); ++index)
    EXPECT_EQ(shippedTargets()[index]->name, shippedTargetNames()[index]);
  const ModelPtr model = wideConvolution();
  EXPECT_EQ(blockersOf(*check(model, "aidge-import")),
            (Strings{"w_DQ: axis = 0", "<conv>: input[1].stored = false"}));
  EXPECT_EQ(check(model, "ORT-CPU")->chosen().verdict, Support::Supported);
  EXPECT_EQ(check(model, "tensorrt")->chosen().verdict, Support::Supported);
  EXPECT_TRUE(failsWith([&] { check(model, "edgetpu"); }, "takes no ONNX models"));
  EXPECT_TRUE(failsWith([&] { check(model, "npu"); }, "neither a file nor one of the targets"));

  Sketch hybrid(Format::TfLite);
  hybrid.declare("x", DType::Float32, {1, 4}).declare("y", DType::Float32, {1, 2});
  hybrid.constant("w", Tensor::zeros(DType::Int8, {2, 4})).quantized("w", DType::Int8, {2, 4}, {0.5F});
  EXPECT_EQ(
      blockersOf(*check(hybrid.node("FULLY_CONNECTED", "fc", {"x", "w"}, {"y"}).open(), "tflite-micro")),
      Strings{"fc: input[0].type = float32, input[1].type = int8"});
}

TEST(Coverage, NoTargetSupportsAnInvalidFile) {
  for (const std::int64_t opset : {11, 13}) {
    Sketch sketch(Format::Onnx, opset);
    sketch.declare("x", DType::Float32, {1, 2, 8, 8}).quantizedWeights("w", {4, 2, 1, 1}, true);
    const auto coverage = check(sketch.node("Conv", "conv", {"x", "w"}, {"y"}).open(), "ort-cpu");
    if (opset == 13) {
      EXPECT_EQ(coverage->chosen().verdict, Support::Supported);
      continue;
    }
    for (const TargetCoverage& result : coverage->matrix) {
      ASSERT_EQ(result.verdict, Support::Unsupported) << result.target->name;
      EXPECT_NE(result.blockers.at(0).rule.find("needs opset 13"), std::string::npos) << result.target->name;
    }
  }
}

TEST(Coverage, TheInterpretersGoByEachOperatorsTypes) {
  const auto verdictOf = [](const char* target, DType given, DType result) {
    Sketch sketch(Format::TfLite);
    sketch.declare("x", given, {4}).declare("y", result, {4}).node("CAST", "cast", {"x"}, {"y"});
    return check(sketch.open(), target)->chosen().verdict;
  };
  EXPECT_EQ(verdictOf("tflite-micro", DType::Int32, DType::Float32), Support::Supported);
  EXPECT_EQ(verdictOf("tflite-micro", DType::UInt8, DType::Float32), Support::Unsupported);
  EXPECT_EQ(verdictOf("litert", DType::UInt8, DType::Float32), Support::Supported);
  EXPECT_EQ(verdictOf("litert", DType::Float64, DType::Float32), Support::Unknown);
}

TEST(Coverage, ANodeThatComputesAShapeIsToBeFoldedAway) {
  Sketch sketch = image();
  sketch.node("Shape", "shape", {"x"}, {"s"})
      .node("Abs", "abs", {"s"}, {"a"})
      .node("Reshape", "r", {"x", "a"}, {"y"});
  const auto coverage = check(sketch.open());
  ASSERT_EQ(coverage->chosen().blockers.size(), 3);
  for (const Blocker& blocker : coverage->chosen().blockers)
    EXPECT_EQ(blocker.fix.starts_with("It only computes a shape"),
              coverage->model->graph().labelOf(blocker.node) != "r");
}

// The expected answers of these two are those of onnxruntime-qnn 2.7.0, which ./dev targets asks.
TEST(Coverage, QnnCompilesASqueezeAndExciteBlockAsOnePartition) {
  for (const DType codes : {DType::UInt8, DType::Int8}) {
    Sketch sketch;
    sketch.declare("x", DType::Float32, {1, 2, 8, 8}).constant("s").constant("z", Tensor::zeros(codes, {}));
    const auto round = [&](const std::string& name) {
      sketch.node("QuantizeLinear", name + "_Q", {name, "s", "z"}, {name + "_q"});
      sketch.node("DequantizeLinear", name + "_DQ", {name + "_q", "s", "z"}, {name + "_dq"});
    };
    round("x");
    sketch.node("GlobalAveragePool", "pool", {"x_dq"}, {"a"});
    round("a");
    sketch.quantizedWeights("w", {2, 2, 1, 1}, true).node("Conv", "conv", {"a_dq", "w"}, {"b"});
    round("b");
    sketch.node("HardSigmoid", "gate", {"b_dq"}, {"c"});
    round("c");
    sketch.node("Mul", "mul", {"x_dq", "c_dq"}, {"y"});
    round("y");
    const auto coverage = check(sketch.open(), "ort-qnn");
    EXPECT_EQ(coverage->chosen().partitions.size(), codes == DType::UInt8 ? 1 : 3);
    const Strings signedGate{"gate: input[0].codes = int8", "b_DQ: gate", "c_Q: gate"};
    EXPECT_EQ(blockersOf(*coverage), codes == DType::UInt8 ? Strings{} : signedGate);
  }
}

TEST(Coverage, QnnNeverSeesShapesThatFixedInputsDecide) {
  Sketch sketch = image();
  sketch.node("Shape", "shape", {"x"}, {"s"}).node("Relu", "relu", {"x"}, {"a"});
  EXPECT_EQ(blockersOf(*check(sketch.node("Reshape", "r", {"a", "s"}, {"y"}).open(), "ort-qnn")), Strings{});
  Sketch alone = image();
  EXPECT_EQ(blockersOf(*check(alone.node("Shape", "shape", {"x"}, {"s"}).open(), "ort-qnn")),
            Strings{"shape: Shape"});
}

TEST(Coverage, SaysWhetherTheTargetWasRunOrOnlyRead) {
  EXPECT_NE(toText({.coverage = check(wideConvolution(), "ort-cpu")}).find("Checked by running it (1."),
            std::string::npos);
  EXPECT_NE(toText({.coverage = check(wideConvolution(), "tensorrt")}).find("and not run"),
            std::string::npos);
}

TEST(Slowdowns, PointToASkipConnectionThatIsLeftInFloat) {
  for (const char* skip : {"x", "x_dq"}) {
    Sketch sketch = image();
    sketch.qdq("x").quantizedWeights("w", {2, 2, 1, 1}).node("Conv", "conv", {"x_dq", "w"}, {"a"});
    const auto coverage = check(sketch.node("Add", "add", {"a", skip}, {"y"}).open(), "tensorrt");
    const auto isOfSkip = [](const Slowdown& each) {
      return each.cause.find("skip connection") != std::string::npos;
    };
    EXPECT_EQ(std::ranges::count_if(coverage->slowdowns, isOfSkip), skip == std::string("x") ? 1 : 0);
  }
}

TEST(Slowdowns, FollowTheTargetsOwnRules) {
  const test::Scratch scratch;
  Sketch sketch = image();
  sketch.qdq("x").quantizedWeights("w", {2, 2, 1, 1}).node("Conv", "a", {"x_dq", "w"}, {"a"});
  const ModelPtr model = sketch.node("Relu", "b", {"a"}, {"b"}).qdq("b").open();
  const auto coverage = check(model, scratch.write("t.json", targetWith(R"("fuses_relu": true,
      "speed_rules": [{"ops": ["Relu"], "require": "input[0].rank < 4", "rule": "Slow."}])")));
  ASSERT_EQ(coverage->slowdowns.size(), 1);
  EXPECT_EQ(coverage->slowdowns[0].cause, "Slow.");
}

TEST(Coverage, AnOperatorOfAnOpenDomainIsUnknownUnlessItHasAFix) {
  const test::Scratch scratch;
  const Path target =
      scratch.write("t.json", targetWith(R"("open_domains": ["v"], "fixes": {"v:Bad": "No."})"));
  Sketch sketch = image();
  sketch.node("v:New", "a", {"x"}, {"a"}).node("v:Bad", "b", {"x"}, {"b"}).node("w:New", "c", {"x"}, {"c"});
  EXPECT_EQ(check(sketch.open(), target)->chosen().support,
            (ById<NodeId, Support>{Support::Unknown, Support::Unsupported, Support::Unsupported}));
}

TEST(Slowdowns, FindIslandsUnfusedPairsAndDynamicConvolutions) {
  const auto kindsOf = [](Sketch& sketch) {
    Strings kinds;
    const auto coverage = check(sketch.open());
    for (const Slowdown& slowdown : coverage->slowdowns)
      kinds.push_back(fmt::format("{} {}", slowdown.kind, slowdown.nodes.size()));
    return kinds;
  };
  Sketch island = image();
  island.qdq("x").node("Tanh", "a", {"x_dq"}, {"a"}).node("Sigmoid", "b", {"a"}, {"b"}).qdq("b");
  EXPECT_EQ(kindsOf(island), Strings{"float-island 2"});
  for (const int zeroPoint : {0, -128}) {
    Sketch relu = image();
    relu.qdq("x").quantizedWeights("w", {2, 2, 1, 1}).node("Conv", "a", {"x_dq", "w"}, {"a"});
    relu.node("Relu", "b", {"a"}, {"b"}).qdq("b", static_cast<std::int8_t>(zeroPoint));
    EXPECT_EQ(kindsOf(relu), zeroPoint == 0 ? Strings{"unfused-qdq 1"} : Strings{});
  }
  Sketch dynamic = image();
  dynamic.node("DynamicQuantizeLinear", "q", {"x"}, {"q", "s", "z"})
      .constant("w", Tensor::zeros(DType::UInt8, {2, 2, 1, 1}));
  EXPECT_EQ(kindsOf(dynamic.node("ConvInteger", "c", {"q", "w", "z"}, {"y"})),
            Strings{"dynamic-convolution 1"});
}

TEST(Coverage, GivesADynamicLayersWorkToItsIntegerProduct) {
  Sketch sketch;
  sketch.declare("x", DType::Float32, {1, 4})
      .constant("w", Tensor::zeros(DType::Int8, {4, 3}))
      .constant("ws");
  sketch.node("DynamicQuantizeLinear", "q", {"x"}, {"q", "s", "z"})
      .node("Mul", "scales", {"s", "ws"}, {"both"});
  sketch.node("MatMulInteger", "product", {"q", "w", "z"}, {"sums"});
  sketch.node("Cast", "cast", {"sums"}, {"real"}, {{"to", std::int64_t{1}}});
  const auto coverage = check(sketch.node("Mul", "rescale", {"real", "both"}, {"y"}).open(), "tensorrt");
  EXPECT_EQ(coverage->chosen().work.unsupported, 4 * 3);
  EXPECT_EQ(coverage->chosen().work.supported, 0);
}

TEST(Rules, HaveThreeAnswers) {
  Progress progress;
  const ModelFacts facts(wideConvolution(), progress);
  const NodeFacts conv(facts, facts.model->graph().values[facts.model->graph().findValue("a")].producer);
  const auto answer = [&](const char* text) { return truthOf(evaluate(parseExpression(text, {}), conv)); };
  for (const char* text :
       {"1 + 2 * 3 == 7", "8 - 2 - 1 == 5", "not 1 > 2 and 2 > 1", "unknown or true",
        "input[2].type == 'absent'", "count(input[2]) == 0", "output[0].shape == [1, 4, 4, 4]",
        "channels == [2, 4]", "input.rank == 4", "[input[0].codes, weights.codes] in [['int8', 'int8']]",
        "attr('group', 1) == 1", "weights.axis == 0", "ceil(product(kernel) / 16) == 2",
        "input[-1].constant and not input[-1].stored", "output[0].scale == 0.1"})
    EXPECT_EQ(answer(text), Truth::True) << text;
  for (const char* text :
       {"unknown and false", "input.constant", "kernel < 5", "op in ['Relu']", "weights.power_of_two"})
    EXPECT_EQ(answer(text), Truth::False) << text;
  for (const char* text : {"not unknown", "input[0].values >= 0", "1 / 0 > 1", "op < 3"})
    EXPECT_EQ(answer(text), Truth::Unknown) << text;
}

TEST(TargetFiles, NameThePlaceOfAMistake) {
  const auto ruleWith = [](const std::string& keys) {
    return targetWith(R"("rules": [{"rule": "r", )" + keys + "}]");
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{\n\"name\" 3}", "line 2"},
      {"[]", "no target file"},
      {R"({"quantlens_target": 2})", "reads version 1 of the format, not 2"},
      {R"({"quantlens_target": 1})", R"("name" is missing)"},
      {targetWith(R"("on_mis": "refuse")"), R"("on_mis" is not a key here)"},
      {targetWith(R"("on_miss": "crash")"), R"("on_miss": "crash" is not one of)"},
      {ruleWith(R"("require": "input[0].typ == 1")"),
       R"("rules": rule 1: "require": column 10: a tensor has no 'typ')"},
      {ruleWith(R"("require": "op == Relu")"), "column 7: 'Relu' is neither"},
      {ruleWith(R"("require": "1 < 2 < 3")"), "join two comparisons"},
      {ruleWith(R"("require": "true", "ops": ["Rleu"])"), "rule 1: Rleu is not among"},
      {ruleWith(R"("require": ")" + std::string(500, '(') + '"'), "nested more than"},
      {std::string(5000, '['), "nested more than"}};
  for (const auto& entry : cases) EXPECT_TRUE(failsWith([&] { parseTarget(entry.first); }, entry.second));
}

TEST(TargetFiles, AreRefusedOrUsableWhenDamaged) {
  const std::string text(readFile(kFixture).text());
  const ModelPtr model = wideConvolution();
  const auto earlier = check(model);
  std::mt19937 random(6);
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    std::string damaged = text;
    damaged[random() % text.size()] = text[random() % text.size()];
    try {
      Progress progress;
      EXPECT_EQ(checkCoverage(model, parseTarget(damaged), progress, earlier.get())->chosen().nodes.total(),
                7);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_TRUE(refused > 0 && refused < 200) << refused;
}

}  // namespace
}  // namespace ql
