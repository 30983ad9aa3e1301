#include <onnx/onnx_pb.h>

#include <QRegularExpression>

#include <nlohmann/json.hpp>
#include <set>

#include "core/analysis/pair/pair_samples.h"
#include "core/base/native_path.h"
#include "core/graph/graph_builder.h"
#include "core/report/report.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"
#include "tests/support/support.h"

namespace ql {
namespace {

using State = Whereabouts::State;
using test::failsWith;

std::string contentOf(const Path& path) { return std::string(readFile(path).text()); }
Path fixture(const std::string& name) { return test::sourcePath("tests/fixtures/saved/" + name); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  const std::size_t at = text.find(from);
  EXPECT_NE(at, std::string::npos) << from;
  return text.replace(at, from.size(), to);
}

std::string noticesOf(const Reopened& reopened) {
  std::string all;
  for (const Notice& notice : reopened.notices) all += notice.text + '\n';
  return all;
}

testing::AssertionResult says(const Reopened& reopened, const std::string& words) {
  if (noticesOf(reopened).find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << noticesOf(reopened);
}

/// The same model, with its tensors numbered the other way round.
ModelPtr renumbered(const OpenModel& model) {
  const Graph& graph = model.graph();
  GraphBuilder builder(graph.name);
  for (const ValueId id : graph.values.ids().reversed())
    builder.value(builder.valueNamed(graph.values[id].name)) = graph.values[id];
  const auto moved = [&](ValueId id) {
    return id == kNone ? kNone : builder.findValue(graph.values[id].name);
  };
  for (const ValueId input : graph.inputs) builder.addInput(moved(input));
  for (const ValueId output : graph.outputs) builder.addOutput(moved(output));
  for (const NodeId id : graph.nodes.ids().reversed()) {
    Node node = graph.nodes[id];
    for (auto* list : {&node.inputs, &node.outputs}) std::ranges::transform(*list, list->begin(), moved);
    builder.addNode(std::move(node));
  }
  Model file = *model.file;
  file.graph = builder.finish();
  return openModel(std::make_shared<const Model>(std::move(file)));
}

/// A copy of the example in a folder of its own.
class Saved : public testing::Test {
 protected:
  Saved() {
    std::filesystem::create_directory(nativePathOf(path("project")));
    for (const std::string name : {"float.onnx", "quantized.onnx", "inputs.npz"})
      scratch_.write("project/" + name, contentOf(test::sourcePath("resources/example/" + name)));
    settings_ = {.inputs = {.path = path("project/inputs.npz")}, .subset = {.first = 4}};
  }

  Path path(const std::string& name) const { return scratch_.path(name); }

  void compare() {
    settings_.models = {path("project/float.onnx"), path("project/quantized.onnx")};
    const Opened opened = openRequest(settings_, progress_);
    stamps_ = opened.stamps();
    samples_ = opened.samples;
    comparison_ = comparisonFor(opened, progress_);
  }

  void save(const SensitivityPtr& sensitivity = nullptr) {
    if (!comparison_) compare();
    const Path file = path("project/run.quantlens");
    writeFileAtomically(file, encodeSavedComparison(
                                  recordComparison(*comparison_, sensitivity, settings_, stamps_, ""), file));
  }

  Reopened reopen(const std::string& name = "project/run.quantlens", const std::vector<Path>& offered = {}) {
    return *reopenComparison(path(name), offered, progress_);
  }

  /// The size stays, so only the hash can tell.
  void flipLastByte(const std::string& name) const {
    std::string content = contentOf(path(name));
    content.back() ^= 1;
    scratch_.write(name, content);
  }

  test::Scratch scratch_;
  Progress progress_;
  Request settings_;
  Stamps stamps_;
  std::shared_ptr<const Samples> samples_;
  std::shared_ptr<const Comparison> comparison_;
};

TEST_F(Saved, EveryReportIsTheSameAfterReopening) {
  compare();
  const Results before{.request = {.hidesSamples = true},
                       .comparison = comparison_,
                       .sensitivity = analyseSensitivity(*comparison_, *samples_, {}, progress_)};
  save(before.sensitivity);
  const Reopened reopened = reopen();
  ASSERT_TRUE(reopened.withModels);
  EXPECT_EQ(noticesOf(reopened), "");
  const Results after{.comparison = reopened.comparison, .sensitivity = reopened.saved.sensitivity};
  EXPECT_TRUE(toJson(after) == toJson(before));
  EXPECT_TRUE(toHtml(after) == toHtml(before));
  EXPECT_TRUE(!comparison_->portraits.empty() && reopened.comparison->portraits.empty())
      << "the samples are not saved";
  EXPECT_EQ(reopened.comparison->layerOfNode, comparison_->layerOfNode);
  EXPECT_EQ(reopened.comparison->shapes, comparison_->shapes);
  EXPECT_EQ(reopened.comparison->types, comparison_->types);
  EXPECT_EQ(analyseSensitivity(*reopened.comparison, *reopened.opened.samples, {}, progress_)->baselineDb,
            before.sensitivity->baselineDb);
}

TEST_F(Saved, SettingsAndOddValuesComeBackExactly) {
  compare();
  Comparison odd = *comparison_;
  odd.samples[0] = {.name = "caf\xE9\n\"", .sqnrDb = -HUGE_VAL};
  odd.layers[0].channelSqnrDb = {HUGE_VAL, kUndefined, 0.1 + 0.2};
  settings_.inputs.dimensions = {{"frames", 7}};
  settings_.inputs.images = {
      ImagePreparation::Fit::Crop, 0.875, ImagePreparation::Filter::Nearest, true, 255, {1, 2, 3}, {4, 5, 6}};
  settings_.inputs.labels = scratch_.write("labels.txt", "1\n");
  settings_.choices = {{"y"}, {{"bits", 4}}};
  settings_.subset.only = "3";
  settings_.target = "tensorrt";
  settings_.checkpoint = path("model.ckpt");
  const SavedComparison saved = parseSavedComparison(
      encodeSavedComparison(recordComparison(odd, nullptr, settings_, {}, ""), path("x")));
  EXPECT_EQ(saved.request.inputs, settings_.inputs);
  EXPECT_EQ(saved.request.subset, settings_.subset);
  EXPECT_EQ(saved.request.choices.outputs, settings_.choices.outputs);
  EXPECT_EQ(saved.request.choices.inputValues, settings_.choices.inputValues);
  EXPECT_EQ(saved.request.target, "tensorrt");
  EXPECT_EQ(saved.request.checkpoint, settings_.checkpoint);
  EXPECT_EQ(saved.inputs.relative, "project/inputs.npz");
  // printf '1\n' | sha256sum
  EXPECT_EQ(saved.labels.content.sha256, "4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865");
  const Comparison& back = *saved.results.comparison;
  EXPECT_EQ(back.samples[0].name, odd.samples[0].name);
  EXPECT_EQ(back.samples[0].sqnrDb, -HUGE_VAL);
  const std::vector<double>& channels = back.layers[0].channelSqnrDb;
  EXPECT_TRUE(channels[0] == HUGE_VAL && std::isnan(channels[1]) && channels[2] == 0.1 + 0.2);
}

TEST_F(Saved, ResultsFollowNamesWhenAModelIsNumberedOtherwise) {
  compare();
  const Sided<ModelPtr> models{renumbered(*comparison_->models.reference),
                               renumbered(*comparison_->models.quantized)};
  const auto attached = attachToModels(detachFromModels(*comparison_), models);
  EXPECT_NE(attached->layers[1].values, comparison_->layers[1].values);
  EXPECT_NE(attached->layerOfNode, comparison_->layerOfNode);
  for (std::size_t index = 1; index < attached->layers.size(); ++index) {
    const auto factsOf = [&](const Comparison& comparison) {
      const LayerResult& layer = comparison.layers[index];
      const OpenModel& model = *comparison.models.quantized;
      return std::tuple(comparison.nameOf(layer, Side::Reference), comparison.nameOf(layer, Side::Quantized),
                        model.graph().labelOf(layer.mainNode.quantized),
                        model.quantizers.at(layer.quantizer).formula(),
                        comparison.layerOfNode.quantized[layer.mainNode.quantized],
                        comparison.shapes.reference[layer.values.reference]);
    };
    EXPECT_EQ(factsOf(*attached), factsOf(*comparison_));
  }
  EXPECT_TRUE(
      failsWith([&] { attachToModels(detachFromModels(*comparison_), {models.reference, models.reference}); },
                "there is no tensor"));
}

TEST_F(Saved, MovedFilesAreFoundAndSaid) {
  save();
  std::filesystem::rename(nativePathOf(path("project")), nativePathOf(path("clone")));
  EXPECT_TRUE(says(reopen("clone/run.quantlens"), "have moved along"));
  std::filesystem::rename(nativePathOf(path("clone/quantized.onnx")),
                          nativePathOf(path("clone/renamed.onnx")));
  EXPECT_EQ(reopen("clone/run.quantlens").comparison->models.quantized->file->path,
            path("clone/renamed.onnx"));

  EXPECT_TRUE(says(reopen("clone/run.quantlens"), "The quantized model has moved, unchanged"));

  std::filesystem::rename(nativePathOf(path("clone/renamed.onnx")), nativePathOf(path("away.onnx")));
  const Reopened without = reopen("clone/run.quantlens");
  EXPECT_FALSE(without.withModels);
  EXPECT_TRUE(says(without, "The quantized model is gone"));
  EXPECT_TRUE(reopen("clone/run.quantlens", {path("away.onnx")}).withModels);
}

TEST_F(Saved, TheSavedFileCanMoveAlone) {
  save();
  std::filesystem::rename(nativePathOf(path("project/run.quantlens")), nativePathOf(path("run.quantlens")));
  const Reopened reopened = reopen("run.quantlens");
  EXPECT_TRUE(reopened.withModels);
  EXPECT_EQ(noticesOf(reopened), "");
}

TEST_F(Saved, AChangedModelIsNeverTiedToTheFiguresButTheyStayReadable) {
  save();
  flipLastByte("project/quantized.onnx");
  const auto reopened = std::make_shared<const Reopened>(reopen());
  EXPECT_FALSE(reopened->withModels);
  EXPECT_EQ(reopened->models.quantized.state, State::Changed);
  EXPECT_EQ(reopened->models.reference.state, State::Same);
  const Results report = resultsOf(reopened);
  EXPECT_TRUE(toText(report).ends_with(toText({.comparison = comparison_})));
  for (const std::string& text : {toText(report), toJson(report), toHtml(report)})
    EXPECT_NE(text.find("The quantized model has changed since"), std::string::npos);
  EXPECT_NE(toHtml(report).find(reopened->saved.models.quantized.content.sha256), std::string::npos);
  EXPECT_TRUE(failsWith([&] { toCsv(report, "quantizers"); }, "no table"));
}

TEST_F(Saved, AModelOverwrittenBeforeSavingIsNotTakenForTheOneCompared) {
  compare();
  scratch_.write("project/quantized.onnx", contentOf(test::sourcePath("tests/fixtures/example/sound.onnx")));
  save();
  EXPECT_FALSE(reopen().withModels);
  EXPECT_TRUE(says(reopen(), "had already changed"));
}

TEST_F(Saved, ExternalDataCounts) {
  onnx::ModelProto proto;
  ASSERT_TRUE(proto.ParseFromString(contentOf(path("project/float.onnx"))));
  onnx::TensorProto& weights = *proto.mutable_graph()->mutable_initializer(0);
  scratch_.write("project/weights.bin", weights.raw_data());
  weights.clear_raw_data();
  weights.set_data_location(onnx::TensorProto::EXTERNAL);
  weights.add_external_data()->set_key("location");
  weights.mutable_external_data(0)->set_value("weights.bin");
  scratch_.write("project/float.onnx", proto.SerializeAsString());
  save();
  EXPECT_TRUE(reopen().withModels);
  flipLastByte("project/weights.bin");
  EXPECT_FALSE(reopen().withModels);
  EXPECT_TRUE(says(reopen(), "saved: " + path("project/weights.bin")));
}

TEST_F(Saved, ChangedInputsKeepTheFiguresButFeedNoFurtherAnalysis) {
  save();
  samples_.reset();  // Windows replaces no file that is open.
  flipLastByte("project/inputs.npz");
  const Reopened reopened = reopen();
  ASSERT_TRUE(reopened.withModels);
  EXPECT_TRUE(says(reopened, "inputs has changed"));
  EXPECT_TRUE(
      failsWith([&] { analyseSensitivity(*reopened.comparison, *reopened.opened.samples, {}, progress_); },
                "no longer those of the comparison"));
}

/// The values that a saved file holds in its results, whatever their keys.
std::multiset<nlohmann::json> leavesOf(const std::string& saved) {
  nlohmann::json document = nlohmann::json::parse(saved);
  for (const char* key : {"version", "files"}) document.erase(key);
  std::multiset<nlohmann::json> leaves;
  for (const nlohmann::json& leaf : document.flatten()) {
    // Format 1 had these where format 2 has null, or no key.
    const bool isBlank = leaf.is_string() && leaf.get<std::string>().empty();
    if (!leaf.is_null() && !isBlank && leaf != -1 && leaf != 0) leaves.insert(leaf);
  }
  return leaves;
}

// The fixture is what the first release wrote. It is never made again: a new format gets one of its own.
TEST(SavedFormat, VersionOneOpensWhole) {
  Progress progress;
  const Reopened reopened = *reopenComparison(fixture("version1.quantlens"), {}, progress);
  ASSERT_TRUE(reopened.withModels) << noticesOf(reopened);
  EXPECT_TRUE(says(reopened, "The set of inputs is gone"));
  EXPECT_EQ(reopened.saved.request.subset.first, 4);
  EXPECT_EQ(reopened.saved.request.target, "tensorrt");
  const Comparison& comparison = *reopened.comparison;
  EXPECT_EQ(comparison.verdict.tone, Verdict::Tone::Faulty);
  const Finding& finding = comparison.findings.at(0);
  EXPECT_EQ(std::string(nameOf(finding.kind)), "channel-imbalance");
  EXPECT_TRUE(finding.proof && finding.picture);
  const LayerResult& layer = comparison.layers.at(finding.layer);
  EXPECT_EQ(comparison.nameOf(layer, Side::Reference), "/block2/depthwise/relu/Relu_output_0");
  EXPECT_EQ(comparison.models.quantized->quantizers.at(layer.weights.copy().value().quantizer).badge(),
            "int8");
  EXPECT_EQ(layer.errors.total(), layer.accumulated.count);
  EXPECT_EQ(reopened.saved.sensitivity->plan.value().layers, std::vector{finding.layer});

  // Migrating loses no figure and no word of the results.
  const std::string stored = contentOf(fixture("version1.quantlens"));
  const auto before = leavesOf(stored);
  const auto after = leavesOf(encodeSavedComparison(parseSavedComparison(stored), "again"));
  EXPECT_GT(before.size(), 1000);
  EXPECT_TRUE(std::ranges::includes(after, before));
}

TEST(SavedFormat, VersionTwoOpensWhole) {
  Progress progress;
  const Reopened reopened = *reopenComparison(fixture("version2.quantlens"), {}, progress);
  ASSERT_TRUE(reopened.withModels) << noticesOf(reopened);
  EXPECT_EQ(reopened.saved.request.task, TaskKind::Classes);
  const Comparison& comparison = *reopened.comparison;
  EXPECT_EQ(comparison.verdict.answers, Answers::Degraded);
  EXPECT_EQ(comparison.judgement.tasks.at(0).kind, TaskKind::Classes);
  EXPECT_EQ(comparison.shares.roundings.at(0).layer, comparison.findings.at(0).layer);
  EXPECT_EQ(comparison.shares.settings.at(0).key, "per-channel");

  const std::string stored = contentOf(fixture("version2.quantlens"));
  EXPECT_TRUE(std::ranges::includes(leavesOf(encodeSavedComparison(parseSavedComparison(stored), "again")),
                                    leavesOf(stored)));
}

TEST(SavedFormat, SaysWhatIsWrongWithAFile) {
  const std::string good = contentOf(fixture("version1.quantlens"));
  const auto refused = [](const std::string& bytes, const std::string& why) {
    return failsWith([&] { parseSavedComparison(bytes); }, why);
  };
  EXPECT_TRUE(refused(good.substr(0, good.size() / 2), "cut short"));
  EXPECT_TRUE(refused(replaced(good, "\"version\":1", "\"version\":3"), "newer QuantLens"));
  EXPECT_TRUE(refused(replaced(good, "\"tone\":\"faulty\"", "\"tone\":2"), "/verdict/tone"));
  EXPECT_TRUE(refused(R"({"schema": 1})", "JSON report"));
  for (const std::string& other :
       {std::string(), std::string("[1]"), std::string(100000, '[') + std::string(100000, ']')})
    EXPECT_TRUE(refused(other, "not a saved comparison"));
  EXPECT_NO_THROW(parseSavedComparison("\xEF\xBB\xBF" + replaced(good, "\n", "\r\n\"later\":[1],")));
}

TEST(SavedFormat, EveryKindOfIndexIsChecked) {
  const QString good = QString::fromStdString(contentOf(fixture("version1.quantlens")));
  for (const char* key :
       {"tensor\":", "nodes\":\\[", "main_node\":", "output\":", "layer\":", "node\":", "layers\":\\[",
        "reference\":", "quantized\":", "channel_axis\":", "first_bin\":", "exponent\":"}) {
    // The largest error has a "reference" too, but that is no whole number.
    const auto match = QRegularExpression(QString("\"%1(-?\\d+)[],}]").arg(key)).match(good);
    ASSERT_TRUE(match.hasMatch()) << key;
    for (const char* wrong : {"99999", "-200", "1.5", "18446744073709551615"}) {
      const std::string bytes =
          QString(good).replace(match.capturedStart(1), match.capturedLength(1), wrong).toStdString();
      EXPECT_TRUE(failsWith([&] { parseSavedComparison(bytes); }, "damaged")) << key << wrong;
    }
  }
}

class Baseline : public testing::Test {
 protected:
  static ErrorFigures figures(double sqnrDb) {
    if (std::isnan(sqnrDb)) return {};
    if (sqnrDb == -HUGE_VAL) return {.outcome = Outcome::NonFinite};
    return {.outcome = sqnrDb == HUGE_VAL ? Outcome::Exact : Outcome::Measured, .sqnrDb = sqnrDb};
  }

  BaselineChanges changes(double toleranceDb = 1) {
    SavedComparison baseline = saved_;
    baseline.results.comparison = std::make_shared<const Comparison>(before_);
    present_.results.comparison = std::make_shared<const Comparison>(after_);
    return *compareWithBaseline(present_, baseline, "old", toleranceDb);
  }

  SavedComparison saved_ = readSavedComparison(fixture("version1.quantlens"));
  SavedComparison present_ = saved_;
  Comparison before_ = *saved_.results.comparison;
  Comparison after_ = before_;
};

TEST_F(Baseline, NothingChangesAgainstItself) {
  EXPECT_EQ(changes(0).countLayers(Trend::Same), after_.layers.size());
  EXPECT_TRUE(changes(0).regressions(true).empty());
  EXPECT_TRUE(changes(0).cautions.empty());
}

TEST_F(Baseline, JudgesEachKindOfFigure) {
  using enum Trend;
  const std::vector<std::tuple<double, double, Trend>> cases{
      {30, 29, Same},          {30, 28.9, Worse},
      {30, 31.1, Better},      {HUGE_VAL, 140, Same},
      {HUGE_VAL, 60, Worse},   {30, -HUGE_VAL, Worse},
      {-HUGE_VAL, 3, Better},  {-HUGE_VAL, -HUGE_VAL, Same},
      {30, kUndefined, Worse}, {kUndefined, kUndefined, Same}};
  for (const auto& [before, after, expected] : cases) {
    before_.layers[2].own = figures(before);
    after_.layers[2].own = figures(after);
    EXPECT_EQ(changes().layers[2].own.change, expected) << before << " to " << after;
    EXPECT_EQ(changes().regressions(true).size(), expected == Worse ? 1 : 0);
    EXPECT_TRUE(changes().regressions(false).empty());
  }
}

TEST_F(Baseline, ATaskThatGotWorseIsARegressionWhateverTheDecibels) {
  const TaskResult kept{.kind = TaskKind::Boxes, .outputs = {"y"}, .answers = Answers::Kept, .loss = 0.9};
  after_.judgement.tasks = {kept};
  EXPECT_NE(changes().headline.find("only SQNR"), std::string::npos);
  before_.judgement.tasks = {kept};
  for (const auto& [answers, loss, trend] : {std::tuple(Answers::Kept, 0.8, Trend::Same),
                                             {Answers::Kept, 0.5, Trend::Better},
                                             {Answers::Kept, 1.2, Trend::Worse},
                                             {Answers::Degraded, 0.95, Trend::Worse}}) {
    after_.judgement.tasks[0].answers = answers;
    after_.judgement.tasks[0].loss = loss;
    EXPECT_EQ(changes().tasks.at(0).change, trend) << loss;
    EXPECT_EQ(changes().regressions(false).size(), trend == Trend::Worse ? 1 : 0) << loss;
  }
}

TEST_F(Baseline, LayersGoByTheirReferenceTensor) {
  before_.layers.erase(before_.layers.begin() + 1);
  after_.layers.erase(after_.layers.begin() + 4);
  const BaselineChanges result = changes(0);
  ASSERT_EQ(result.changedLayers().size(), 2);
  EXPECT_EQ(result.layers[1].own.change, Trend::New);
  EXPECT_EQ(result.layers.back().own.change, Trend::Vanished);
  EXPECT_EQ(result.layers.back().reference, before_.nameOf(before_.layers[3], Side::Reference));
}

TEST_F(Baseline, OnlyAnErrorThatWasNoneBeforeIsARegression) {
  before_.findings[0].severity = Severity::Warning;
  EXPECT_EQ(changes().findings[0].change, Trend::Worse);
  EXPECT_EQ(changes().regressions(false).size(), 1);
  std::swap(before_, after_);
  EXPECT_TRUE(changes().regressions(false).empty());
  after_.outputs.clear();
  EXPECT_EQ(changes().regressions(false).size(), 1);
}

TEST_F(Baseline, CautionsWhenMoreThanTheQuantizedModelDiffers) {
  present_.models.quantized.content.sha256 = "other";
  EXPECT_TRUE(changes().cautions.empty());
  present_.request.inputs.images.bgr = true;
  EXPECT_NE(changes().cautions.at(0).find("prepared otherwise"), std::string::npos);
  after_.samples.pop_back();
  EXPECT_NE(changes().cautions.at(0).find("other samples"), std::string::npos);
  present_.inputs.content.sha256 = present_.models.reference.content.sha256 = "other";
  EXPECT_NE(changes().cautions.at(0).find("inputs are not those"), std::string::npos);
  EXPECT_NE(changes().cautions.at(1).find("reference is not"), std::string::npos);
}

}  // namespace
}  // namespace ql
