// Repairs random networks with planted faults, and measures the written files with plain loops.
#include "core/repair/repair.h"

#include <gtest/gtest.h>

#include "core/repair/plain/folding.h"
#include "core/repair/plain/read_recipe.h"
#include "core/repair/search/workshop.h"
#include "core/request/request.h"
#include "tests/support/fault_scene.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

Tensors resultsOf(const ModelPtr& model, const Tensors& inputs) {
  const std::string& name = model->graph().values[model->graph().outputs.back()].name;
  return runOn(*model, inputs, {name}).at(name);
}

class Repairs : public testing::Test {
 protected:
  /// A TensorFlow Lite model is written with the options and signatures of its file.
  ModelPtr onDisk(const std::string& name, const std::string& bytes) const {
    return openModel(scratch_.write(name, bytes));
  }

  ModelPtr referenceOf(const FaultScene& scene, Format format) const {
    return format == Format::Onnx ? scene.openReference()
                                  : onDisk("float.tflite", toTfLite(scene.reference).bytes());
  }

  std::shared_ptr<const repair::Outcome> mend(const Sided<ModelPtr>& models, const Tensors& inputs,
                                              repair::Options options = {}) const {
    Progress progress;
    options.run.threads = std::max(1, options.run.threads);
    options.output = scratch_.path("repaired");
    return repair::repairModel(models, SamplesInMemory(inputs), options, progress);
  }

  std::string bytesOf(const repair::Outcome& outcome) const {
    return repair::fileFor(outcome, scratch_.path("repaired"), {});
  }

  /// On inputs that the repair did not see.
  double decibelsOf(const repair::Outcome& outcome, const Tensors& unseen) const {
    return plainSqnrDb(resultsOf(outcome.before->models.reference, unseen),
                       resultsOf(onDisk("repaired", bytesOf(outcome)), unseen));
  }

  static bool has(const repair::Outcome& outcome, FixKind kind) {
    return std::ranges::any_of(outcome.fixes,
                               [&](const repair::Entry& entry) { return entry.fix.kind == kind; });
  }

  Scratch scratch_;
};

TEST_F(Repairs, APlantedFaultIsMendedOnUnseenInputs) {
  const std::vector<void (FaultScene::*)()> faults{
      &FaultScene::narrowRange,     &FaultScene::widenWeightRange,
      &FaultScene::inflateChannel,  &FaultScene::overflowBias,
      &FaultScene::turnAxis,        &FaultScene::loseActivation,
      &FaultScene::skipCalibration, &FaultScene::maskWithHugeConstant,
      &FaultScene::roundAnAngle,    &FaultScene::overflowFloat16};
  for (int row = 0; row < faults.size(); ++row) {
    FaultScene scene(kArchitectures.at(row % kArchitectures.size()), 0, row);
    (scene.*faults[row])();
    // Samples of a size that float16 was planted for.
    const Tensors& given = faults[row] == &FaultScene::overflowFloat16 ? scene.inputs : scene.calibration;
    const auto outcome = mend({scene.openReference(), scene.spoiled}, given);
    const double sound =
        plainSqnrDb(resultsOf(scene.openReference(), scene.inputs), resultsOf(scene.sound, scene.inputs));
    ASSERT_FALSE(outcome->foundNothing()) << row;
    EXPECT_GT(decibelsOf(*outcome, scene.inputs), std::min(sound, 40.0) - 3) << row;
  }
}

TEST_F(Repairs, AFindingsOwnFixGivesWhatItsProofPromised) {
  const std::vector<void (FaultScene::*)()> faults{
      &FaultScene::narrowRange,    &FaultScene::widenRange,   &FaultScene::widenWeightRange,
      &FaultScene::inflateChannel, &FaultScene::overflowBias, &FaultScene::turnAxis,
      &FaultScene::loseActivation, &FaultScene::roundAnAngle, &FaultScene::joinUnequalPartsMidway};
  for (int row = 0; row < faults.size(); ++row) {
    FaultScene scene(kArchitectures.at(row % kArchitectures.size()), 1, row);
    (scene.*faults[row])();
    const Sided<ModelPtr> models{scene.openReference(), scene.spoiled};
    Progress progress;
    const Finding finding =
        compareModels(models, SamplesInMemory(scene.inputs), {.threads = 1}, progress)->findings.at(0);
    ASSERT_TRUE(finding.proof && !finding.fixes.empty()) << row;
    Fixes throughText;
    for (const Fix& fix : finding.fixes) throughText.push_back(parseFix(spellFix(fix)));
    EXPECT_TRUE(throughText == finding.fixes) << row;
    const auto outcome = mend(models, scene.inputs, {.only = finding.fixes});
    ASSERT_FALSE(outcome->foundNothing()) << finding.title;
    // A written range has headroom, which costs a little.
    EXPECT_GT(decibelsOf(*outcome, scene.inputs), finding.proof->afterDb - 3) << row;
    EXPECT_FALSE(has(*outcome, FixKind::ErrorFeedback)) << "nothing is searched for";
  }
}

TEST_F(Repairs, SmallerBlocksRoundWeightsMoreFinely) {
  std::mt19937 random(5);
  Network network{.input = {1, 256}};
  network.weighted(random, "Dense", "x", {256, 32});
  const ModelPtr reference = network.open("float.onnx");
  const Tensors inputs = randomInputs(random, network.input, 24);
  const SamplesInMemory samples(inputs);
  Progress progress;
  const repair::Bench bench(reference, samples, {.threads = 1}, progress);
  const repair::FloatGraph graph(repair::folded(*reference), samples.read(0));
  repair::Recipe recipe = repair::plainRecipe(graph);
  recipe.style.spelling = repair::Spelling::WeightOnly;
  recipe.style.packedProducts = true;
  recipe.tensors.assign(recipe.tensors.size(), {});
  recipe.weights.at(0) = {.bits = 4, .storedBits = 4, .perChannel = true, .blockSize = 256};
  repair::Workshop workshop(graph, recipe, bench, {.source = reference->file, .like = reference->file},
                            nullptr);
  const std::string product = graph.graph().values[graph.nodeOf(graph.products()[0]).outputs[0]].name;
  const repair::Trial before = workshop.trial({});
  const repair::Trial after = workshop.trial({{FixKind::SmallerBlocks, {product}}});
  EXPECT_LT(after.judgement.loss(), 0.8 * before.judgement.loss());
  // Seven more scales of four bytes for each of 32 columns.
  EXPECT_NEAR(after.bytes - before.bytes, 7 * 4 * 32, 200);
}

TEST_F(Repairs, AWrittenFileGivesTheFiguresOfItsTrial) {
  using enum repair::Spelling;
  std::mt19937 random(7);
  for (const Format format : {Format::Onnx, Format::TfLite}) {
    for (const Architecture architecture : kArchitectures) {
      if (format == Format::TfLite && std::ranges::count(kTfLiteArchitectures, architecture) == 0) continue;
      const FaultScene scene(architecture, 1, 0, format);
      const ModelPtr reference = referenceOf(scene, format);
      const SamplesInMemory samples(scene.fed());
      Progress progress;
      const repair::Bench bench(reference, samples, {.threads = 1}, progress);
      const repair::FloatGraph graph(repair::folded(*reference), samples.read(0));
      for (const repair::Spelling spelling : {Static, IntegerOperators, Dynamic, WeightOnly, Half}) {
        if (format == Format::TfLite && (spelling == IntegerOperators || spelling == Half)) continue;
        repair::Recipe recipe = repair::plainRecipe(graph);
        recipe.style.spelling = spelling;
        if (spelling > IntegerOperators) recipe.tensors.assign(recipe.tensors.size(), {});
        for (std::size_t index = 0; index < graph.products().size(); ++index) {
          const repair::Product& product = graph.products()[index];
          if (spelling == Dynamic && product.operandAxis != kNone)
            recipe.tensors[product.operands[0]] = {8, true};
          if (spelling == Half) recipe.weights[index] = {};
          if (spelling == Half) recipe.inHalf[product.node] = true;
          if (spelling == WeightOnly && format == Format::Onnx &&
              product.kind == repair::Product::Kind::Dense) {
            recipe.style.packedProducts = true;
            recipe.weights[index] = {.bits = 4,
                                     .storedBits = 4,
                                     .perChannel = true,
                                     .symmetric = random() % 2 == 0,
                                     .blockSize = 16};
          }
        }
        std::vector<Fix> fixes;
        for (const FixKind kind : {FixKind::CutRanges, FixKind::ProductsOnly, FixKind::Balance,
                                   FixKind::ErrorFeedback, FixKind::BiasCorrection}) {
          if (random() % 3 > 0) fixes.push_back({kind});
        }
        const std::string name = fmt::format("{}, {}, spelling {}", ql::nameOf(format), nameOf(architecture),
                                             static_cast<int>(spelling));
        repair::Workshop workshop(graph, recipe, bench, {.source = reference->file, .like = reference->file},
                                  nullptr);
        const repair::Trial trial = workshop.trial(fixes);
        const repair::Recipe fixed = workshop.recipeWith(fixes);
        const ModelFiles files =
            encodeModel(workshop.build(fixed, workshop.fit(fixed, repair::Basis::WithoutHeldOut)), "written");
        const ModelPtr written = onDisk("written", files.back().second);
        EXPECT_EQ(workshop.judge(written, bench.heldOut()).loss(), trial.judgement.loss()) << name;
        EXPECT_EQ(written->file->fileBytes, trial.bytes) << name;
        // Equal figures mean little unless both are those of a working model.
        EXPECT_GT(plainSqnrDb(resultsOf(reference, scene.fed()), resultsOf(written, scene.fed())),
                  spelling == WeightOnly ? 10 : 15)
            << name;
      }
    }
  }
}

TEST_F(Repairs, FactorsThatARepairMovedAreNoFaultOfTheWrittenModel) {
  std::mt19937 random(4);
  Network network{.input = {1, 6, 16}};
  const auto uneven = [&](double size) {
    return network.constant(mapAlong(Tensor::zeros(DType::Float32, {16}), 0,
                                     [&](double, auto at) { return at == 3 ? size : 1; }));
  };
  const std::string large = network.add(
      "Mul", {network.add("Tanh", {network.weighted(random, "Dense", "x", {16, 16})}), uneven(300)});
  const std::string read = network.weighted(random, "Dense", large, {16, 16});
  Tensor& weights = network.constants.at(network.operation(read).inputs[1]);
  weights = mapAlong(weights, 0, [](double value, auto row) { return row == 3 ? value / 300 : value; });
  network.add("Add", {read, network.add("Div", {large, uneven(300)})});
  const auto outcome = mend({network.open("float.onnx"), nullptr}, randomInputs(random, network.input, 24));
  ASSERT_TRUE(has(*outcome, FixKind::Balance));
  for (const Finding& finding : outcome->after->findings)
    EXPECT_EQ(finding.kind, FindingKind::RuntimeRisk) << finding.title;
  for (const LayerResult& layer : outcome->after->layers) EXPECT_GT(layer.own.rank(), 25);
  EXPECT_TRUE(outcome->after->unmatched.reference.empty());
}

TEST_F(Repairs, AFloatModelAloneIsQuantized) {
  for (const Format format : {Format::Onnx, Format::TfLite}) {
    const FaultScene scene(Architecture::Residual, 2, 0, format);
    const ModelPtr reference = referenceOf(scene, format);
    const auto outcome =
        mend({reference, nullptr},
             format == Format::Onnx ? scene.calibration : withChannelsLast(scene.calibration));
    const double plain =
        plainSqnrDb(resultsOf(reference, scene.fed()), resultsOf(scene.quantized(), scene.fed()));
    // Headroom costs a little on inputs that are just like the calibration's.
    EXPECT_GT(decibelsOf(*outcome, scene.fed()), plain - 3);
    const auto& quantizers = outcome->after->models.quantized->quantizers;
    EXPECT_GT(std::ranges::count(quantizers, Quantized::Weight, &Quantizer::subject), 1);
    EXPECT_GT(std::ranges::count(quantizers, Quantized::Activation, &Quantizer::subject), 1);
  }
}

TEST_F(Repairs, NothingWorseIsWrittenAndBoundsAreKept) {
  const Path example = sourcePath("resources/example/");
  const Sided<ModelPtr> models{openModel(example + "float.onnx"), openModel(example + "quantized.onnx")};
  const auto all = openSamples({.path = example + "inputs.npz"}, *models.reference->file);
  Tensors inputs;
  for (int index = 0; index < 24; ++index) inputs.push_back(all->read(index)[0]);
  const auto best = mend(models, inputs);
  EXPECT_EQ(best->after->verdict.answers, Answers::Kept);
  EXPECT_EQ(bytesOf(*mend(models, inputs, {.run = {.threads = 2}})), bytesOf(*best));

  repair::Options rebuildOnly;
  for (const FixKind kind : searchedFixes()) rebuildOnly.without.insert(kind);
  const auto again = mend({models.reference, onDisk("best.onnx", bytesOf(*best))}, inputs, rebuildOnly);
  EXPECT_TRUE(again->foundNothing());
  EXPECT_EQ(bytesOf(*again), bytesOf(*best));

  EXPECT_FALSE(has(*mend(models, inputs, {.without = {FixKind::PerChannel}}), FixKind::PerChannel));
  EXPECT_EQ(mend(models, inputs, {.mostBytes = 100})->brokenBounds.size(), 1);
  const auto stopped = mend(models, inputs, {.stop = std::make_shared<std::atomic<bool>>(true)});
  EXPECT_EQ(stopped->after->verdict.answers, Answers::Kept);
  EXPECT_NE(join(stopped->notes, " ").find("stopped"), std::string::npos);
  EXPECT_NE(join(mend(models, {inputs[0], inputs[1]})->notes, " ").find("too few samples"),
            std::string::npos);
}

TEST_F(Repairs, WhatCannotBeRebuiltIsRefusedByName) {
  const FaultScene scene(Architecture::Residual, 0, 0, Format::TfLite);
  EXPECT_TRUE(failsWith([&] { mend({scene.reference.open("float.onnx"), scene.quantized()}, scene.inputs); },
                        "same format"));
  const FaultScene plain(Architecture::Residual, 0, 0);
  EXPECT_TRUE(
      failsWith([&] { mend({plain.quantized(), plain.quantized()}, plain.inputs); }, "reference in float32"));
  EXPECT_TRUE(failsWith([&] { mend({plain.openReference(), plain.openReference()}, plain.inputs); },
                        "nothing in it is quantized"));
}

}  // namespace
}  // namespace ql::test
