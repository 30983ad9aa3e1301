#include <algorithm>
#include <cmath>

#include "core/analysis/pair/pair_samples.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/analysis/tuning/what_if.h"
#include "core/formats/samples/single_sample.h"
#include "tests/support/plain_quantizer.h"
#include "tests/support/support.h"

/// On the example, whose one mistake is a single scale for a depthwise layer's weights. Its sound twin
/// was quantized by ONNX Runtime per channel, and so says what the repairs should give.
namespace ql {
namespace {

const CompareOptions kRun{.threads = 2};
constexpr const char* kFaulty = "/block2/depthwise/relu/Relu_output_0";

class Tuning : public testing::Test {
 protected:
  std::shared_ptr<const Comparison> compareWith(const std::string& quantized) {
    return compareModels({reference_, openModel(test::sourcePath(quantized))}, *samples_, kRun, progress_);
  }
  int layerNamed(const std::string& name) const {
    const auto nameOf = [&](const LayerResult& layer) { return faulty_->nameOf(layer, Side::Reference); };
    return static_cast<int>(std::ranges::find(faulty_->layers, name, nameOf) - faulty_->layers.begin());
  }
  std::shared_ptr<const WhatIf> tryOn(const Comparison& comparison, int quantizer,
                                      const std::vector<Alternative>& alternatives) {
    return tryAlternatives(comparison, *samples_, kRun, quantizer, alternatives, progress_);
  }

  Progress progress_;
  ModelPtr reference_ = openModel(test::sourcePath("resources/example/float.onnx"));
  std::shared_ptr<const Samples> samples_ = firstSamples(
      openSamples({.path = test::sourcePath("resources/example/inputs.npz")}, *reference_->file), 16);
  std::shared_ptr<const Comparison> faulty_ = compareWith("resources/example/quantized.onnx");
  std::shared_ptr<const Comparison> sound_ = compareWith("tests/fixtures/example/sound.onnx");
};

TEST_F(Tuning, TheQuantizerAtFaultIsRankedFirstUnderItsLayersName) {
  EXPECT_EQ(faulty_->shortNameOf(faulty_->layers[layerNamed(kFaulty)]), "block2/depthwise/conv");
  EXPECT_EQ(nameOfQuantizer(*faulty_, rankedQuantizers(*faulty_).at(0).first),
            "block2/depthwise/conv (weights)");
}

TEST_F(Tuning, SensitivitySinglesOutTheFaultyLayer) {
  int partials = 0;
  const auto result = analyseSensitivity(*faulty_, *samples_, {.run = kRun}, progress_,
                                         [&](const SensitivityPtr&) { ++partials; });
  EXPECT_GE(partials, 2);
  EXPECT_NEAR(result->baselineDb, faulty_->outputs[0].error.sqnrDb, 1e-6);
  for (const SensitivityEntry& entry : result->layers) {
    const bool isFaulty = entry.layers[0] == layerNamed(kFaulty);
    EXPECT_NEAR(entry.inFloatDb, isFaulty ? sound_->outputs[0].error.sqnrDb : result->baselineDb, 3)
        << entry.name;
    EXPECT_EQ(entry.aloneDb < 10, isFaulty) << entry.name;
  }
  ASSERT_TRUE(result->plan->reached);
  EXPECT_EQ(result->plan->layers, std::vector{layerNamed(kFaulty)});
  EXPECT_EQ(result->plan->overrides.nodesToExclude.size(), 1);
  EXPECT_EQ(result->plan->overrides.activations.at(0).tensor, kFaulty);
}

TEST(Sensitivity, ALongNetworkIsTriedInPartAndGivesThePlanOfAThoroughRun) {
  std::mt19937 random(2);
  test::Network network{.input = {1, 8}};
  test::Recipe recipe;
  std::string last = "x";
  for (int index = 0; index < 90; ++index) {
    const std::string product = network.weighted(random, "Dense", "x", {8, 8});
    if (index % 30 == 7) recipe.weightRangeFactor[product] = 100;
    last = network.add("Add", {last, product});
  }
  const Tensors inputs = test::randomInputs(random, network.input, 4);
  const auto comparison = test::compareNetworks(
      network, test::quantizeNetwork(network, test::calibrate(network, inputs), recipe), inputs);
  Progress progress;
  const auto analyse = [&](bool thorough) {
    return analyseSensitivity(
        *comparison, test::SamplesInMemory(inputs),
        {.run = {.threads = 1}, .targetDb = comparison->outputs[0].error.sqnrDb + 3, .thorough = thorough},
        progress);
  };
  const auto untriedIn = [](const Sensitivity& result) {
    return std::ranges::count_if(result.layers,
                                 [](const SensitivityEntry& each) { return std::isnan(each.aloneDb); });
  };
  const SensitivityPtr quick = analyse(false);
  const SensitivityPtr thorough = analyse(true);
  EXPECT_GT(untriedIn(*quick), 0);
  EXPECT_EQ(untriedIn(*thorough), 0);
  ASSERT_TRUE(quick->plan->reached && !quick->plan->layers.empty()) << quick->plan->sentence;
  EXPECT_EQ(quick->plan->layers, thorough->plan->layers);
  double shares = 0;
  for (const SensitivityEntry& entry : quick->layers) shares += entry.share;
  EXPECT_NEAR(shares, 1, 1e-6);
}

TEST_F(Tuning, TheNoiseOfSingleLayersAddsUpToTheWhole) {
  const auto result = analyseSensitivity(*sound_, *samples_, {.run = kRun, .targetDb = 0}, progress_);
  double noise = 0;
  for (const SensitivityEntry& entry : result->layers) noise += std::pow(10, -entry.aloneDb / 10);
  EXPECT_NEAR(-10 * std::log10(noise), result->baselineDb, 2);
  EXPECT_TRUE(result->plan->reached);
  EXPECT_TRUE(result->plan->layers.empty());

  const auto all =
      analyseSensitivity(*sound_, *samples_, {.run = kRun, .targetDb = 1000, .known = result}, progress_);
  EXPECT_FALSE(all->plan->reached);
  EXPECT_GT(all->plan->sqnrDb, 90) << "with every layer in float, only float32's rounding is left";
}

TEST_F(Tuning, PerChannelWeightsGiveWhatTheSoundTwinHas) {
  const int layer = layerNamed(kFaulty);
  const int quantizer = faulty_->layers[layer].weights->quantizer;
  const WhatIfChoices choices = whatIfChoices(*faulty_, quantizer);
  const auto result = tryOn(*faulty_, quantizer, choices.usual);
  EXPECT_NEAR(result->present.own.sqnrDb, faulty_->layers[layer].own.sqnrDb, 1e-6);
  ASSERT_NE(result->best, kNone);
  const AlternativeResult& best = result->tried[result->best];
  EXPECT_TRUE(best.alternative.perChannel);
  EXPECT_NEAR(best.own.sqnrDb, sound_->layers[layer].own.sqnrDb, 1);
  // The twin's other layers have scales for each channel too, so its output is a bound.
  EXPECT_LT(best.outputDb, sound_->outputs[0].error.sqnrDb + 1);
  EXPECT_GT(best.outputDb, result->present.outputDb + 25);
}

TEST_F(Tuning, AnAddLosesSixDecibelsForEachBit) {
  const LayerResult& add = *std::ranges::find(sound_->layers, "Add", &LayerResult::op);
  const WhatIfChoices choices = whatIfChoices(*sound_, add.quantizer);
  ASSERT_TRUE(choices.sharedGrid);
  std::vector<Alternative> alternatives(4, choices.present);
  alternatives[1].bits = 6;
  alternatives[2].sharedGridBits = 16;
  alternatives[3].sharedGridBits = 5;
  const auto result = tryOn(*sound_, add.quantizer, alternatives);
  const double present = result->present.own.sqnrDb;
  EXPECT_NEAR(result->tried[0].own.sqnrDb, present, 0.01);
  EXPECT_NEAR(result->tried[1].own.sqnrDb, present - 12.1, 1);
  EXPECT_NEAR(result->tried[2].own.sqnrDb, present, 0.1);
  EXPECT_LT(result->tried[3].own.sqnrDb, present - 12);
}

TEST_F(Tuning, OnlyACoarseMultiplierCosts) {
  const LayerResult& convolution = *std::ranges::find(sound_->layers, "Conv", &LayerResult::op);
  const WhatIfChoices choices = whatIfChoices(*sound_, convolution.quantizer);
  ASSERT_TRUE(choices.multiplier);
  std::vector<Alternative> alternatives(2, choices.present);
  alternatives[0].multiplierBits = 16;
  alternatives[1].multiplierBits = 3;
  const auto result = tryOn(*sound_, convolution.quantizer, alternatives);
  EXPECT_NEAR(result->tried[0].own.sqnrDb, result->present.own.sqnrDb, 0.1);
  EXPECT_LT(result->tried[1].own.sqnrDb, 28) << "a fraction in steps of a quarter is off by several percent";
}

TEST_F(Tuning, EveryUsualSchemeRunsOnEveryQuantizer) {
  for (int quantizer = 0; quantizer < sound_->models.quantized->quantizers.size(); ++quantizer) {
    const WhatIfChoices choices = whatIfChoices(*sound_, quantizer);
    if (choices.layer == kNone) {
      EXPECT_TRUE(test::failsWith([&] { tryOn(*sound_, quantizer, {}); }, "cannot be tried"));
      continue;
    }
    const auto result = tryOn(*sound_, quantizer, choices.usual);
    for (const AlternativeResult& tried : result->tried) {
      EXPECT_GT(tried.own.rank(), 0) << quantizer << ' ' << tried.label;
      EXPECT_FALSE(tried.values.counts.empty()) << quantizer << ' ' << tried.label;
    }
  }
}

}  // namespace
}  // namespace ql
