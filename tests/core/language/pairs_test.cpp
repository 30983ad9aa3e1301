#include <algorithm>
#include <cmath>

#include "core/analysis/model/blocks.h"
#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/fused_products.h"
#include "core/analysis/pair/taken_branches.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/formats/samples/npy.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/moving/movement.h"
#include "core/report/report.h"
#include "core/report/shaded_text.h"
#include "core/report/tables/language_tables.h"
#include "core/request/saved/reopen.h"
#include "core/runtime/execution.h"
#include "core/stats/layer_statistics.h"
#include "tests/core/language/language_files.h"
#include "tests/support/sketch.h"

namespace ql::test {
namespace {

const Results& resultsOfQ4() {
  static const Results results = resultsFor(onText("llama.gguf", "llama-Q4_0.gguf"));
  return results;
}

double expectedOfQ4(const char* key) { return expectedOfLanguage()["q4"][key].get<double>(); }

TEST(TextPair, HasTheFiguresOfTransformers) {
  const Results fromFolder = resultsFor(onText("llama", "llama-Q4_0.gguf"));
  for (const Results* results : {&resultsOfQ4(), &fromFolder}) {
    const TaskResult& task = results->comparison->judgement.tasks.at(0);
    EXPECT_EQ(task.kind, TaskKind::Tokens);
    EXPECT_EQ(task.figure("count"), expectedOfQ4("count"));
    EXPECT_NEAR(task.figure("kl"), expectedOfQ4("kl"), 1e-4);
    EXPECT_NEAR(task.agreement, expectedOfQ4("agreement"), 1e-9);
    EXPECT_NEAR(task.figure("perplexity_ratio"), expectedOfQ4("perplexity_ratio"), 1e-4);
    EXPECT_EQ(results->comparison->failures, std::vector<std::string>());
    EXPECT_TRUE(results->comparison->unmatched.quantized.empty());
  }
}

TEST(TextPair, TellsEachToken) {
  const TextScores& scores = *textScoresOf(*resultsOfQ4().comparison);
  const std::vector<TokenScore>& first = scores.windows.at(0);
  const auto expected = expectedOfLanguage()["q4"]["first_window"].get<std::vector<double>>();
  ASSERT_EQ(first.size(), expected.size() + 1);
  EXPECT_TRUE(std::isnan(first[0].kl));
  for (std::size_t position = 0; position < expected.size(); ++position) {
    EXPECT_NEAR(first[position + 1].kl, expected[position], 1e-4);
    EXPECT_EQ(first[position + 1].scored, position >= kFixtureContext / 2);
  }
  EXPECT_NEAR(first[1].candidates.reference.at(0).probability, expectedOfQ4("first_candidate"), 1e-4);
  std::string text;
  for (const TokenScore& token : first) text += token.text;
  EXPECT_TRUE(readFile(languageFile("text.txt")).text().starts_with(text));
  // The last band is the scored half.
  EXPECT_NEAR(scores.bands.back().kl / static_cast<double>(scores.bands.back().count), expectedOfQ4("kl"),
              1e-4);
}

TEST(TextPair, DividesTheLossAmongKindsAndNamesASetting) {
  const ComparisonPtr& comparison = resultsOfQ4().comparison;
  EXPECT_EQ(blockMapTable(comparison).items.size(), 2);
  EXPECT_EQ(blockMapTable(comparison).columns.size(), 1 + 7);
  double inBlocks = 0;
  for (const RoundingShare& rounding : comparison->shares.roundings)
    inBlocks +=
        blockPlaceOf(comparison->nameOf(comparison->layers[rounding.layer], Side::Reference)).block >= 0
            ? rounding.share
            : 0;
  // Nothing else differs between the files.
  EXPECT_NEAR(inBlocks, 1, 1e-6);
  ASSERT_EQ(comparison->verdict.answers, Answers::Degraded);
  ASSERT_EQ(comparison->findings.size(), 1);
  EXPECT_EQ(comparison->findings[0].kind, FindingKind::Spread);
  EXPECT_EQ(comparison->findings[0].proof->answers, Answers::Kept);
  EXPECT_NE(comparison->findings[0].advice.find("llama-quantize"), std::string::npos);
}

TEST(TextPair, TakesNoPackingForOtherWeights) {
  for (const std::string name : {"gptq", "awq", "w4", "w8a8", "fp8"}) {
    const ComparisonPtr comparison = resultsFor(onText("llama", name)).comparison;
    EXPECT_EQ(comparison->failures, std::vector<std::string>()) << name;
    EXPECT_LT(comparison->shares.rest, 1e-3) << name;
    for (const Finding& finding : comparison->findings)
      EXPECT_EQ(finding.kind, FindingKind::Spread) << name << finding.title;
    // AWQ's factors of 2 and 1/2 would leave about 5 dB.
    for (const LayerResult& layer : comparison->layers)
      EXPECT_GT(layer.own.rank(), 12) << name << comparison->shortNameOf(layer);
  }
}

TEST(TextPair, HasTheSameFiguresWithoutTheSearchForCauses) {
  Request request = onText("llama.gguf", "llama-Q4_0.gguf");
  request.figuresOnly = true;
  const Results results = resultsFor(request);
  EXPECT_EQ(results.comparison->shares.samples, 0);
  EXPECT_EQ(results.comparison->verdict.headline, resultsOfQ4().comparison->verdict.headline);
  EXPECT_NE(results.comparison->verdict.detail.find("Causes were not searched for"), std::string::npos);
  EXPECT_NE(results.command.find("--figures-only"), std::string::npos);
}

TEST(TextPair, CanBeTuned) {
  Request request = onText("llama.gguf", "llama-Q4_0.gguf");
  request.subset.first = 1;
  request.sensitivity = true;
  request.whatIf = {"blk.0.attn_v.weight"};
  const Results results = resultsFor(request);
  EXPECT_GE(results.sensitivity->layers.size(), 14);
  EXPECT_NE(toText(results).find("blk.0.attn_v"), std::string::npos);
}

TEST(TextPair, IsTheSameWhenReopened) {
  const Scratch scratch;
  const Path path = scratch.path("saved.quantlens");
  writeFileAtomically(path, encodeSavedComparison(recordOf(resultsOfQ4()), path));
  Progress progress;
  const auto reopened = reopenComparison(path, {}, progress);
  ASSERT_TRUE(reopened->withModels);
  EXPECT_EQ(reopened->opened.request.inputs, fixtureText());
  for (const char* table : {"tokens", "positions", "blocks", "tensors", "layers"})
    EXPECT_EQ(toCsv(withDescriptions(resultsOf(reopened)), table), toCsv(resultsOfQ4(), table)) << table;
}

TEST(TextPair, NamesWhatDoesNotFit) {
  const Scratch scratch;
  const auto refuses = [](const InputOptions& inputs, const std::string& cause) {
    return failsWith([&] { resultsFor({.models = onText("llama", "gptq").models, .inputs = inputs}); },
                     cause);
  };
  const InputOptions sound = fixtureText();
  EXPECT_TRUE(refuses({.path = sound.path, .text = TextOptions()}, "--tokenizer"));
  EXPECT_TRUE(
      refuses({.path = sound.path, .text = TextOptions{languageFile("split.json")}}, "another model"));
  EXPECT_TRUE(refuses({.path = scratch.write("latin.txt", "caf\xE9 au lait"), .text = sound.text}, "UTF-8"));
  EXPECT_TRUE(refuses({.path = scratch.write("short.txt", "a"), .text = sound.text}, "at least 4"));
}

TEST(ShadedText, KeepsMarkupInATextAsText) {
  std::vector<TokenScore> tokens(2);
  tokens[0].text = "<b>";
  tokens[1].text = "&";
  tokens[1].kl = 2;
  tokens[1].candidates.reference.push_back({"\"><i>", 1});
  const std::string html = shadedMarkupOf(tokens);
  EXPECT_TRUE(html.starts_with("&lt;b&gt;<span"));
  EXPECT_EQ(html.find("<i>"), std::string::npos);
}

TEST(ScoredSqnr, IsNotHiddenByAHugeFirstToken) {
  const Tensor reference = Tensor::of<float>({1, 2, 1}, {1e4, 1});
  const Tensor quantized = Tensor::of<float>({1, 2, 1}, {1e4, 1.1F});
  LayerStatistics statistics(kNone, {});
  statistics.add(reference, reference, quantized, 0);
  statistics.addScored(reference, reference, quantized, 1);
  EXPECT_NEAR(statistics.own().figures().sqnrDb, 100, 1e-3);
  EXPECT_NEAR(statistics.scoredOwnSqnrDb(), 20, 1e-3);
}

TEST(Blocks, AreReadFromNames) {
  const BlockPlace place = blockPlaceOf("/model/layers.12/mlp/up_proj/MatMul_output_0");
  EXPECT_EQ(place.block, 12);
  EXPECT_EQ(place.kind, "mlp.up_proj");
  EXPECT_EQ(blockPlaceOf("blk.0.attn_v.weight").kind, "attn_v");
  EXPECT_LT(blockPlaceOf("token_embd.weight").block, 0);
}

TEST(FilledInputs, AreThoseOfAFirstStep) {
  const Scratch scratch;
  const auto model = Sketch()
                         .declare("input_ids", DType::Int64, {1, 3})
                         .declare("attention_mask", DType::Int64, {1, 3})
                         .declare("position_ids", DType::Int64, {1, 3})
                         .declare("past_key_values.0.key", DType::Float32, {1, 2, -1, 4})
                         .node("Sum", "sum", {"input_ids", "attention_mask", "position_ids"}, {"y"})
                         .node("Identity", "keep", {"past_key_values.0.key"}, {"present"})
                         .model();
  const auto samples = openSamples(
      {.path = scratch.write("ids.npy", encodeNpy(Tensor::of<std::int64_t>({1, 3}, {7, 8, 9})))}, *model);
  const Tensors inputs = samples->read(0);
  EXPECT_FALSE(samples->generated());
  EXPECT_EQ(inputs.at(1).toInts(), (Ints{1, 1, 1}));
  EXPECT_EQ(inputs.at(2).toInts(), (Ints{0, 1, 2}));
  EXPECT_EQ(inputs.at(3).shape(), (Shape{1, 2, 0, 4}));
}

std::shared_ptr<const Graph> branchWith(const char* op) {
  GraphBuilder builder;
  builder.addNode({.op = op, .inputs = {builder.valueNamed("x")}, .outputs = {builder.valueNamed(op)}});
  builder.addOutput(builder.valueNamed(op));
  return builder.finish(GraphBuilder::Undefined::IsCaptured);
}

class FlaggedSamples : public Samples {
 public:
  explicit FlaggedSamples(Ints flags) : flags_(std::move(flags)) {}
  std::int64_t size() const override { return std::ssize(flags_); }
  std::string description() const override { return "flags"; }
  Tensors read(std::int64_t index) const override {
    return {Tensor::filled(DType::Bool, {1}, static_cast<double>(flags_[index])), Tensor::list<float>({-2})};
  }

 private:
  Ints flags_;
};

TEST(Branches, AreOpenedWhereAllSamplesTakeOne) {
  const ModelPtr model = Sketch()
                             .declare("flag", DType::Bool, {1})
                             .declare("x", DType::Float32, {1})
                             .node("Identity", "read", {"x"}, {"kept"})
                             .node("If", "choose", {"flag"}, {"y"},
                                   {{"then_branch", branchWith("Relu")}, {"else_branch", branchWith("Neg")}})
                             .open();
  EXPECT_TRUE(branchesTakenBy(FlaggedSamples({0, 1}), {model, model}).quantized.empty());
  const FlaggedSamples samples({0, 0});
  const ModelPtr opened = openModel(std::make_shared<const Model>(
      withBranches(*model->file, branchesTakenBy(samples, {model, model}).quantized)));
  EXPECT_EQ(countOperators(opened->graph()),
            (std::map<std::string, std::int64_t>{{"Identity", 2}, {"Neg", 1}}));
  EXPECT_EQ(runPlan(*opened->plan, samples.read(0), {opened->graph().findValue("y")})[0].item(), 2);
}

TEST(FusedProducts, ArePairedWithTheirParts) {
  std::mt19937 random(1);
  Sketch parts;
  parts.declare("x", DType::Float32, {1, 5, 32});
  std::map<std::string, Tensor> weights;
  std::map<std::string, Tensor> biases;
  for (const auto& [name, width] : {std::pair<std::string, int>("k", 8), {"v", 8}, {"q", 16}}) {
    parts.constant(name + ".weight", weights[name] = randomFloats(random, {32, width}))
        .constant(name + ".bias", biases[name] = randomFloats(random, {width}))
        .node("MatMul", name + "_proj", {"x", name + ".weight"}, {name + "_product"})
        .node("Add", name + "_add", {name + ".bias", name + "_product"}, {name + "_out"});
  }
  const Tensor exact = concat({weights["q"], weights["k"], weights["v"]}, 1);
  const auto fusedWith = [&](const Tensor& matrix) {
    return Sketch()
        .declare("x", DType::Float32, {1, 5, 32})
        .constant("qkv.weight", matrix)
        .constant("qkv.bias", concat({biases["q"], biases["k"], biases["v"]}, 0))
        .node("MatMul", "qkv", {"x", "qkv.weight"}, {"product"})
        .node("Add", "add", {"product", "qkv.bias"}, {"biased"})
        .node("Tanh", "end", {"biased"}, {"y"})
        .open();
  };
  const ModelPtr reference =
      parts.node("Concat", "all", {"q_out", "k_out", "v_out"}, {"all"}, {{"axis", std::int64_t{2}}})
          .node("Tanh", "end", {"all"}, {"y"})
          .open();
  EXPECT_TRUE(productsFusedIn({reference, fusedWith(randomFloats(random, {32, 32}))}).empty());

  // Every weight is 1% off, which is 40 dB.
  const ModelPtr fused = fusedWith(binary(BinaryOp::Mul, exact, Tensor::scalar(1.01F)));
  const ModelPtr joined = openModel(std::make_shared<const Model>(
      withProductsJoined(*reference->file, productsFusedIn({reference, fused}))));
  const auto samples = openSamples({}, *joined->file);
  const auto outputOf = [&](const ModelPtr& model) {
    return runPlan(*model->plan, samples->read(0), slotsOf(model->graph().outputs))[0];
  };
  EXPECT_TRUE(isClose(outputOf(joined), outputOf(reference)));
  Progress progress;
  const ComparisonPtr comparison = compareModels({joined, fused}, *samples, {.diagnoses = false}, progress);
  EXPECT_TRUE(comparison->unmatched.quantized.empty());
  EXPECT_EQ(comparison->nameOf(comparison->layers.at(0), Side::Reference), "q+k+v_product");
  EXPECT_NEAR(comparison->layers.at(0).own.sqnrDb, 40, 0.01);
  EXPECT_EQ(comparison->nameOf(comparison->layers.at(1), Side::Reference), "q+k+v_out");
}

TEST(RandomOperators, DrawTheSameNumbersInBothModels) {
  const auto draw = [](double seed) {
    const ModelPtr model =
        Sketch()
            .node("RandomNormal", "a", {}, {"a"},
                  {{"shape", Ints{4000}}, {"seed", seed}, {"mean", 3.0}, {"scale", 2.0}})
            .node("RandomNormal", "b", {}, {"b"}, {{"shape", Ints{4000}}, {"mean", 3.0}, {"scale", 2.0}})
            .open();
    return runPlan(*model->plan, {}, slotsOf(model->graph().outputs));
  };
  const std::vector<double> numbers = draw(1)[0].toDoubles();
  EXPECT_EQ(numbers, draw(2)[0].toDoubles());
  EXPECT_NE(numbers, draw(1)[1].toDoubles());
  double sum = 0;
  double squares = 0;
  for (const double number : numbers) {
    sum += number;
    squares += (number - 3) * (number - 3);
  }
  EXPECT_NEAR(sum / 4000, 3, 0.15);
  EXPECT_NEAR(std::sqrt(squares / 4000), 2, 0.1);
}

}  // namespace
}  // namespace ql::test
