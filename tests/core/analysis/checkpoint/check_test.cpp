#include <algorithm>

#include "core/analysis/checkpoint/freeze.h"
#include "core/analysis/checkpoint/scope_tree.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/array_file.h"
#include "core/lowering/lower_model.h"
#include "core/report/report.h"
#include "core/runtime/execution.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

using Shapes = std::map<std::string, Shape>;

Path fixture(const std::string& name) { return sourcePath("tests/fixtures/" + name); }

Path write(const Scratch& scratch, const std::string& name, const Shapes& shapes) {
  std::vector<NamedTensor> tensors;
  for (const auto& [key, shape] : shapes) tensors.push_back({key, Tensor::zeros(DType::Float32, shape)});
  writeNpz(scratch.path(name), tensors);
  return scratch.path(name);
}

CheckpointCheck check(const Shapes& wanted, const Shapes& stored) {
  const Scratch scratch;
  return checkCheckpoint(write(scratch, "wanted.npz", wanted), write(scratch, "stored.npz", stored));
}

Harm harmOf(const CheckpointCheck& result, const std::string& name) {
  return result.problems
      .at(std::ranges::find(result.problems, name, &VariableProblem::name) - result.problems.begin())
      .harm;
}

TEST(CheckpointCheck, ProblemsAreSortedByHarmAndParametersCounted) {
  const CheckpointCheck result = check({{"a/weights/Momentum", {30}},
                                        {"a/act_quant/min", {}},
                                        {"a/weights", {30}},
                                        {"b/weights", {6}},
                                        {"c/moving_mean", {4}}},
                                       {{"a/weights", {30}}, {"b/weights", {7}}, {"z/kernel", {2}}});
  std::vector<std::string> found;
  found.reserve(result.problems.size());
  for (const VariableProblem& each : result.problems)
    found.push_back(fmt::format("{} {} {}", keyOf(each.harm), keyOf(each.problem), each.name));
  const std::vector<std::string> expected{"serious missing c/moving_mean", "serious mismatched b/weights",
                                          "normal missing a/act_quant/min", "normal unused z/kernel",
                                          "harmless missing a/weights/Momentum"};
  EXPECT_EQ(found, expected);
  EXPECT_EQ(result.shareLoaded, 0.75);
  EXPECT_TRUE(result.serious);
  EXPECT_TRUE(result.renames.empty());
}

TEST(CheckpointCheck, MissingRangesAreSeriousOnlyWhenNothingWillMakeUpForThem) {
  const Shapes wanted{{"net/fc/weights", {4, 3}}, {"net/fc/biases", {3}}, {"net/fc/act_quant/min", {}}};
  const Shapes floats{{"net/fc/weights", {4, 3}}, {"net/fc/biases", {3}}};
  EXPECT_FALSE(check(wanted, floats).serious);
  Shapes elsewhere = floats;
  elsewhere["other/conv_quant/max"] = {};
  EXPECT_EQ(harmOf(check(wanted, elsewhere), "net/fc/act_quant/min"), Harm::Serious);
  const Scratch scratch;
  const auto evaluation =
      checkCheckpoint(fixture("tensorflow/unfrozen/graph.pbtxt"), write(scratch, "float.npz", floats));
  EXPECT_EQ(harmOf(evaluation, "net/fc/act_quant/min"), Harm::Serious);
  EXPECT_EQ(evaluation.shareLoaded, 1);
}

TEST(CheckpointCheck, AnyChangeOfTheLeadingScopeIsFound) {
  std::mt19937 random(6);
  const std::vector<std::string> scopes{"", "module.", "_orig_mod.", "student.body.", "teacher."};
  for (const std::string& from : scopes) {
    for (const std::string& to : scopes) {
      Shapes wanted;
      Shapes stored;
      for (int layer = 0; layer < 30; ++layer) {
        const std::string name = fmt::format("block{}.conv{}.weight", layer / 3, layer % 3);
        wanted[from + name] = stored[to + name] = {randomBetween(random, 1, 3)};
      }
      const CheckpointCheck result = check(wanted, stored);
      ASSERT_EQ(result.renames.size(), from == to ? 0 : 1) << from << " to " << to;
      if (from == to) continue;
      EXPECT_EQ(std::tie(result.renames[0].from, result.renames[0].to), std::tie(from, to));
      EXPECT_EQ(result.renames[0].recovers, 30);
      EXPECT_EQ(result.shareLoadedAfterRenames, 1);
    }
  }
}

TEST(CheckpointCheck, AScopeRepeatedMidNameIsChangedThereToo) {
  const std::string range = "N/N/c/act_quant/";
  const std::string stored = "FeatureExtractor/" + range + "FeatureExtractor/" + range + "min/biased";
  const CheckpointCheck result = check({{"N/c/weights", {2}}, {range + range + "min/biased", {}}},
                                       {{"FeatureExtractor/N/c/weights", {2}}, {stored, {}}});
  ASSERT_EQ(result.renames.size(), 1);
  EXPECT_EQ(result.renames[0].recovers, 1);
  EXPECT_EQ(result.renames[0].recoversMidName, 1);
  EXPECT_EQ(result.fix, "fine_tune_checkpoint_type: \"detection\"");
  EXPECT_NE(renameMapOf(std::make_shared<const CheckpointCheck>(result)).find("min/biased\": \"" + stored),
            std::string::npos);
  const ScopeTree tree = buildScopeTree(result, "BIASED", false);
  EXPECT_EQ(tree.nodes[tree.nodes[tree.nodes[0].children[0]].children[0]].label, "N/c/act_quant/min/biased");
  EXPECT_TRUE(buildScopeTree(result, "", true).nodes[0].children.empty());
}

TEST(CheckpointCheck, NoRenameIsOfferedThatShapesOrChanceSpeakAgainst) {
  EXPECT_TRUE(check({{"a/w", {2}}, {"a/b", {2}}}, {{"x/a/w", {3}}, {"x/a/b", {3}}}).renames.empty());
  EXPECT_TRUE(check({{"head/w", {5}}, {"head/act_quant/min", {}}, {"head/act_quant/max", {}}},
                    {{"box/w", {4}}, {"box/act_quant/min", {}}, {"box/act_quant/max", {}}})
                  .renames.empty());
  EXPECT_TRUE(check({{"head/bias", {8}}}, {{"stem/bias", {8}}}).renames.empty());
  const Scratch scratch;
  const Path log =
      scratch.write("log", "Key net/b/w not found in checkpoint\nKey net/b/v not found in checkpoint\n");
  EXPECT_TRUE(
      checkCheckpoint(log, write(scratch, "c.npz", {{"net/a/w", {1}}, {"net/a/v", {1}}})).renames.empty());
}

TEST(CheckpointCheck, AChangeInsideTheNamesIsOneRule) {
  for (const auto& [from, to] : {std::pair("net/Block-{}/conv-a/w", "net/Block_{}/conv_a/w"),
                                 {"layer.{}.attn.out.weight", "layer.{}.self_attention.out.weight"},
                                 {"layer.{}.LayerNorm.weight", "layer.{}.LayerNorm.gamma"},
                                 {"layer.{}.proj.base_layer.weight", "layer.{}.proj.weight"},
                                 {"layer.{}.proj.weight", "layer.{}.proj.module.weight"}}) {
    Shapes wanted;
    Shapes stored{{"layer.0.LayerNorm.beta", {4}}};
    for (int layer = 0; layer < 12; ++layer)
      wanted[fmt::format(fmt::runtime(from), layer)] = stored[fmt::format(fmt::runtime(to), layer)] = {4};
    const CheckpointCheck result = check(wanted, stored);
    ASSERT_EQ(result.renames.size(), 1) << from;
    EXPECT_TRUE(result.renames[0].inside);
    EXPECT_EQ(result.shareLoadedAfterRenames, 1);
    EXPECT_EQ(result.problems.at(0).partner, fmt::format(fmt::runtime(to), 0));
  }
}

TEST(CheckpointCheck, SiblingsOfOneShapeArePairedOnlyByALikeness) {
  const auto partnersOf = [](const std::vector<std::string>& ours, const std::vector<std::string>& theirs) {
    Shapes wanted;
    Shapes stored;
    for (int layer = 0; layer < 3; ++layer) {
      for (const std::string& name : ours) wanted[fmt::format("h.{}.{}.weight", layer, name)] = {2};
      for (const std::string& name : theirs) stored[fmt::format("h.{}.{}.weight", layer, name)] = {2};
    }
    const CheckpointCheck result = check(wanted, stored);
    return result.problems.at(0).partner + ' ' + result.problems.at(1).partner;
  };
  EXPECT_EQ(partnersOf({"k_proj", "q_proj"}, {"query", "key"}), "h.0.key.weight h.0.query.weight");
  EXPECT_EQ(partnersOf({"gate", "up"}, {"left", "right"}), " ");
}

TEST(CheckpointCheck, ANewHeadIsNotTheOldOneRenamed) {
  const Scratch scratch;
  const Path log = scratch.write("log",
                                 "missing_keys=['head.weight', 'head.bias'], "
                                 "unexpected_keys=['cls.pair.weight', 'cls.pair.bias', 'cls.words.bias']");
  EXPECT_TRUE(checkCheckpoint(log, {}).renames.empty());
}

TEST(CheckpointCheck, AQuantizedCheckpointDoesNotLoadIntoTheFloatModel) {
  const Path floats = fixture("checkpoints/float.pt");
  const Path codes = fixture("checkpoints/converted.pt");
  const CheckpointCheck result = checkCheckpoint(floats, codes);
  EXPECT_EQ(result.loaded, 1);  // The convolution's bias, as PyTorch's own log has it.
  EXPECT_TRUE(result.renames.empty());
  for (const CheckpointCheck& each : {result, checkCheckpoint(fixture("checkpoints/quantized.log"), {})})
    EXPECT_TRUE(each.cause.starts_with("The checkpoint is quantized") &&
                each.cause.find("codes: 2") != std::string::npos)
        << each.cause;
  EXPECT_TRUE(checkCheckpoint(codes, floats).cause.starts_with("The model is quantized (qint8)"));
  EXPECT_FALSE(checkCheckpoint(codes, codes).serious);
}

TEST(CheckpointCheck, PackedWeightsAreNoNewLayersAndOnlyCodesAreAnotherType) {
  const CheckpointCheck packed =
      check({{"norm.weight", {4}}, {"a.qweight", {1, 8}}, {"a.qzeros", {1}}, {"a.scales", {8}}},
            {{"model.norm.weight", {4}}, {"model.a.weight", {8, 8}}});
  EXPECT_TRUE(packed.cause.starts_with("The model is quantized (GPTQ")) << packed.cause;
  const Scratch scratch;
  const auto loads = [&](const std::string& name, DType stored) {
    writeNpz(scratch.path("stored.npz"), {{name, Tensor::zeros(stored, {2})}});
    return !checkCheckpoint(write(scratch, "wanted.npz", {{name, {2}}}), scratch.path("stored.npz")).serious;
  };
  EXPECT_TRUE(loads("fc.weight", DType::Float16));
  EXPECT_TRUE(loads("attn.mask", DType::UInt8));
  EXPECT_FALSE(loads("fc.weight", DType::Int8));
}

TEST(CheckpointCheck, TheDictionaryThatFitsIsTakenFromANestedFile) {
  const auto result =
      checkCheckpoint(fixture("checkpoints/plain.safetensors"), fixture("checkpoints/nested.pt"));
  EXPECT_EQ(
      checkCheckpoint(fixture("checkpoints/plain.safetensors"), fixture("checkpoints/distributed")).loaded,
      9);
  EXPECT_EQ(result.section, "run.net");
  EXPECT_EQ(result.renames.at(0).to, "module.");
  EXPECT_EQ(result.renames.at(0).recovers, 9);
  EXPECT_NE(result.advice.find("DataParallel"), std::string::npos);
}

TEST(CheckpointCheck, ALogAloneGivesTheLikelyCause) {
  EXPECT_EQ(checkCheckpoint(fixture("checkpoints/prefix.log"), {}).renames.at(0).to, "module.");
  const CheckpointCheck classes = checkCheckpoint(fixture("checkpoints/classes.log"), {});
  EXPECT_EQ(classes.cause, "“fc.weight” is 10×2 in the model, but 3×2 in the checkpoint.");
  EXPECT_FALSE(classes.shareLoaded);
  const Scratch scratch;
  const Path log =
      scratch.write("log", "Variable [MobilenetV1/Conv2d_0/weights] is not available in checkpoint");
  EXPECT_EQ(checkCheckpoint(log, {}).fix, "fine_tune_checkpoint_type: \"detection\"");
}

TEST(CheckpointCheck, AGraphLoadsFromItsOwnCheckpoint) {
  for (const char* name : {"tensorflow/saved_model", "tensorflow/unfrozen/model.ckpt.meta"}) {
    const CheckpointCheck result = checkCheckpoint(fixture(name), {});
    EXPECT_TRUE(result.problems.empty()) << name;
    EXPECT_GE(result.loaded, 5);
  }
  EXPECT_EQ(checkCheckpoint(fixture("tensorflow/unfrozen/graph.pbtxt"), fixture("tensorflow/unfrozen"))
                .initialRanges,
            std::vector<std::string>{"net/fc/act_quant"});
}

TEST(CheckpointCheck, NamesStayTextInEveryReport) {
  const auto result = std::make_shared<const CheckpointCheck>(
      check({{"=<b>\"x.a.w", {1}}, {"=<b>\"x.a.v", {1}}}, {{"a.w", {1}}, {"a.v", {1}}}));
  const Results report{.checkpoint = result};
  EXPECT_EQ(toHtml(report).find("=<b>"), std::string::npos);
  EXPECT_NE(toCsv(report).find("\"'=<b>\"\"x.a.w\""), std::string::npos);
  EXPECT_EQ(result->fix, R"(state = {"=<b>\x22x." + k: v for k, v in state.items()})");
}

TEST(Freezing, AGraphWithItsCheckpointGivesTensorFlowsResult) {
  for (const auto& [graph, folder] : {std::pair{"unfrozen/graph.pbtxt", "unfrozen"},
                                      {"unfrozen/model.ckpt.meta", "unfrozen"},
                                      {"saved_model", "saved_model"}}) {
    const Path checkpoint = fixture("tensorflow/") + folder;
    const auto model = readModel(fixture("tensorflow/") + graph);
    ASSERT_TRUE(needsCheckpoint(*model));
    const auto frozen = freeze(*model, checkpoint);
    EXPECT_FALSE(needsCheckpoint(*frozen));
    const auto arrays = readNpz(checkpoint + "/expected.npz");
    EXPECT_TRUE(
        isClose(runPlan(*lowerModel(*frozen), {arrays[0].tensor}, slotsOf(frozen->graph->outputs)).at(0),
                arrays[1].tensor));
  }
}

TEST(Freezing, AnUntrainedRangeIsFlaggedAndAWrongCheckpointRefused) {
  const auto model = readModel(fixture("tensorflow/unfrozen/graph.pbtxt"));
  const auto finding = initialRangeFinding(*freeze(*model, fixture("tensorflow/unfrozen")));
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->reference, "y");
  EXPECT_EQ(finding->severity, Severity::Warning);
  EXPECT_TRUE(failsWith([&] { freeze(*model, fixture("tensorflow/saved_model")); }, "are missing here"));
}

}  // namespace
}  // namespace ql::test
