// Matching, measuring and the warnings that need no trial, on networks built in memory.
#include <algorithm>
#include <cmath>

#include "core/analysis/pair/pair_samples.h"
#include "core/base/memory.h"
#include "core/lowering/onnx/lower_onnx.h"
#include "core/tensor/convert.h"
#include "tests/core/lowering/tensorflow/graphs.h"
#include "tests/support/plain_quantizer.h"

namespace ql::test {
namespace {

using Partners = std::map<std::string, std::string>;

Partners partnersIn(const Comparison& comparison) {
  Partners partners;
  for (const LayerResult& layer : comparison.layers)
    partners[comparison.nameOf(layer, Side::Reference)] = comparison.nameOf(layer, Side::Quantized);
  return partners;
}

const LayerResult& layerNamed(const Comparison& comparison, const std::string& name) {
  const auto found = std::ranges::find(comparison.layers, name, [&](const LayerResult& layer) {
    return comparison.nameOf(layer, Side::Reference);
  });
  require(found != comparison.layers.end(), "there is no layer '{}'", name);
  return *found;
}

/// The one finding of that kind.
Finding only(const std::vector<Finding>& findings, const std::string& kind) {
  const auto count = std::ranges::count(findings, kindNamed(kind).value(), &Finding::kind);
  require(count == 1, "there are {} findings of kind {}", count, kind);
  return *std::ranges::find(findings, kindNamed(kind).value(), &Finding::kind);
}

bool anyError(const Comparison& comparison) {
  return std::ranges::count(comparison.findings, Severity::Error, &Finding::severity) > 0;
}

class Pair : public testing::Test {
 protected:
  void make(Architecture architecture, const Recipe& recipe = {}) {
    reference = randomNetwork(random, architecture);
    quantize(recipe);
  }
  void quantize(const Recipe& recipe = {}, int samples = 6) {
    inputs = randomInputs(random, reference.input, samples);
    quantized = quantizeNetwork(reference, calibrate(reference, inputs), recipe);
  }
  std::shared_ptr<const Comparison> compare() const { return compareNetworks(reference, quantized, inputs); }

  /// Each rounded value, with the reference's tensor after all that was absorbed.
  Partners expectedPartners() const {
    Network folded = reference;
    Partners partners{{"x", "x_dq"}};
    for (const FusedOperation& layer : fuse(folded)) {
      if (layer.op != "Flatten" && layer.op != "Transpose") partners[layer.name] = layer.name + "_dq";
    }
    return partners;
  }

  /// Gives the quantized model's tensors each other's numbers for names, and its nodes another order.
  Partners scramble(Partners partners) {
    std::ranges::shuffle(quantized.operations, random);
    std::map<std::string, std::string> names{{"x", "x"}};
    for (const Operation& operation : quantized.operations)
      names.emplace(operation.name, std::to_string(names.size()));
    quantized.rename(names);
    for (auto& [name, partner] : partners) partner = names.at(partner);
    return partners;
  }

  std::string dense(const std::string& x) { return reference.weighted(random, "Dense", x, {12, 12}); }

  std::mt19937 random{1};
  Network reference;
  Network quantized;
  Tensors inputs;
};

using Pairing = Pair;
using Measuring = Pair;
using Warnings = Pair;

TEST_F(Pairing, PairsRoundedValuesWithWhatFollowsTheAbsorbedSteps) {
  for (const Architecture architecture : kArchitectures) {
    for (const bool symmetric : {false, true}) {
      make(architecture, {.symmetric = symmetric});
      const auto comparison = compare();
      EXPECT_EQ(partnersIn(*comparison), expectedPartners()) << nameOf(architecture);
      for (const LayerResult& layer : comparison->layers) {
        EXPECT_FALSE(layer.doubtful);
        EXPECT_GT(layer.weights ? layer.weights->error.sqnrDb : 100, 40) << "batch norms are folded in first";
      }
    }
  }
}

TEST_F(Pairing, NeedsNeitherNamesNorOrder) {
  for (const Architecture architecture : kArchitectures) {
    make(architecture);
    const Partners expected = scramble(expectedPartners());
    EXPECT_EQ(partnersIn(*compare()), expected) << nameOf(architecture);
  }
}

TEST_F(Pairing, IsNotMisledByEqualNamesForOtherTensors) {
  reference = {.input = {1, 12}};
  const std::string first = dense("x");
  const std::string second = dense("x");
  reference.add("Add", {first, second});
  quantize();
  quantized.rename({{first, second}, {second, first}, {first + "_dq", "a"}, {second + "_dq", "b"}});
  const Partners partners = partnersIn(*compare());
  EXPECT_EQ(partners.at(first), "a");
  EXPECT_EQ(partners.at(second), "b");
}

TEST_F(Pairing, TellsEqualSiblingsApartByWhatFollows) {
  reference = {.input = {1, 12}};
  const std::string first = dense("x");
  const std::string twin = reference.add("Dense", reference.operation(first).inputs);
  reference.add("Sub", {reference.add("Tanh", {first}), reference.add("Sigmoid", {twin})});
  for (int round = 0; round < 4; ++round) {
    quantize();
    const Partners expected = scramble(expectedPartners());
    EXPECT_EQ(partnersIn(*compare()), expected);
  }
}

TEST_F(Pairing, FollowsTheStructureWhereAllWeightsAreOthers) {
  for (const Architecture architecture : kArchitectures) {
    reference = randomNetwork(random, architecture);
    const Network original = reference;
    for (const Operation& operation : reference.operations) {
      if (!operation.hasWeights()) continue;
      Tensor& weights = reference.constants.at(operation.inputs[1]);
      weights = randomFloats(random, weights.shape(), -0.3F, 0.3F);
    }
    quantize();
    reference = original;
    const Partners expected = scramble(expectedPartners());
    const auto comparison = compare();
    EXPECT_EQ(partnersIn(*comparison), expected) << nameOf(architecture);
    EXPECT_EQ(comparison->findings.at(0).kind, FindingKind::WeightsDiffer) << nameOf(architecture);
  }
}

TEST_F(Pairing, CrossesAFusedOperatorAndItsDecomposedForm) {
  Network decomposed{.input = {1, 5, 12}};
  const std::string before = decomposed.weighted(random, "Dense", "x", {12, 12});
  const std::string gain = decomposed.constant(randomFloats(random, {12}, 0.5, 2));
  const std::string shift = decomposed.constant(randomFloats(random, {12}));
  const std::string weights = decomposed.constant(randomFloats(random, {12, 12}));
  Network fused = decomposed;
  fused.add("LayerNormalization", {before, gain, shift}, {}, "normal");
  const std::string axes = decomposed.constant(Tensor::list(Ints{-1}));
  const std::string centred = decomposed.add("Sub", {before, decomposed.add("ReduceMean", {before, axes})});
  const std::string variance =
      decomposed.add("ReduceMean", {decomposed.add("Mul", {centred, centred}), axes});
  const std::string deviation =
      decomposed.add("Sqrt", {decomposed.add("Add", {variance, decomposed.constant(Tensor::scalar(1e-5F))})});
  decomposed.add("Add", {decomposed.add("Mul", {decomposed.add("Div", {centred, deviation}), gain}), shift},
                 {}, "normal");
  for (Network* network : {&decomposed, &fused})
    network->add("Tanh", {network->add("Dense", {"normal", weights, shift}, {}, "after")}, {}, "y");

  for (const bool referenceIsFused : {false, true}) {
    reference = referenceIsFused ? decomposed : fused;
    quantize({.activationBits = 16});
    reference = referenceIsFused ? fused : decomposed;
    const auto comparison = compare();
    Partners expected;
    for (const std::string& name : Names{"x", before, "normal", "after", "y"}) expected[name] = name + "_dq";
    EXPECT_EQ(partnersIn(*comparison), expected);
    EXPECT_GT(layerNamed(*comparison, "normal").own.sqnrDb, 50);
    EXPECT_FALSE(anyError(*comparison));
  }
}

TEST_F(Pairing, SeesThroughChannelsLastEvenInACube) {
  reference = {.input = {1, 3, 6, 6}};
  const std::string first = reference.weighted(random, "Conv", "x", {6, 3, 1, 1});
  const std::string second =
      reference.weighted(random, "Conv", reference.add("Tanh", {first}, {}, "tanh"), {6, 6, 1, 1});
  inputs = randomInputs(random, reference.input, 3);
  quantized = {.input = {1, 6, 6, 3}, .constants = reference.constants};
  const auto convolve = [&](const std::string& name, const std::string& x) {
    Names operands = reference.operation(name).inputs;
    operands[0] = quantized.add("Transpose", {x}, {{"perm", Ints{0, 3, 1, 2}}});
    return quantized.add("Transpose", {quantized.add("Conv", operands)}, {{"perm", Ints{0, 2, 3, 1}}});
  };
  convolve(second, quantized.add("Tanh", {convolve(first, "x")}));
  const auto comparison = compare();
  for (const std::string& name : Names{first, "tanh", second}) {
    EXPECT_GT(layerNamed(*comparison, name).accumulated.rank(), 100) << name;
    EXPECT_GT(layerNamed(*comparison, name).own.rank(), 100) << name;
  }
  EXPECT_GT(comparison->outputs.at(0).error.rank(), 100);
}

TEST_F(Measuring, AnUnsupportedNodeCostsOnlyTheLayersAfterIt) {
  reference = {.input = {1, 12}};
  const std::string before = dense("x");
  const std::string after = dense(reference.add("Tanh", {before}, {}, "odd"));
  const std::string beside = dense(before);
  quantize();
  quantized.operation("odd").op = "NoSuchOperator";
  const auto comparison = compare();
  EXPECT_EQ(comparison->refusals.quantized.size(), 1);
  EXPECT_GT(layerNamed(*comparison, before).accumulated.sqnrDb, 25);
  EXPECT_GT(layerNamed(*comparison, beside).accumulated.sqnrDb, 25);
  EXPECT_EQ(layerNamed(*comparison, after).accumulated.outcome, Outcome::NotMeasured);
  EXPECT_FALSE(layerNamed(*comparison, after).whyNotMeasured.empty());
  EXPECT_FALSE(anyError(*comparison));
  EXPECT_EQ(comparison->verdict.tone, Verdict::Tone::Caution);
}

TEST_F(Measuring, AnyOperatorMayLackItsInputs) {
  reference = {.input = {1, 12}};
  dense("x");
  const std::string last = reference.weighted(random, "Gemm", "x", {12, 12});
  quantize();
  const Sided<Network> whole{reference, quantized};
  for (const OnnxOperator& known : onnxOperators()) {
    for (const bool withConstant : {false, true}) {
      std::tie(reference, quantized) = std::tie(whole.reference, whole.quantized);
      for (Network* network : {&reference, &quantized}) {
        // Straight after the product, where a bias or a batch norm is looked for.
        while (network->operations.back().name != last) network->operations.pop_back();
        network->add(known.op,
                     withConstant ? Names{last, network->constant(Tensor::scalar(1.0F))} : Names{last});
      }
      EXPECT_GT(layerNamed(*compare(), reference.operations[0].name).accumulated.sqnrDb, 20) << known.op;
    }
  }
}

TEST_F(Measuring, BothErrorsAgreeWithAPlainImplementation) {
  for (const Architecture architecture : kArchitectures) {
    make(architecture);
    const Partners partners = expectedPartners();
    Sided<Names> names;
    for (const auto& [name, partner] : partners) {
      names.reference.push_back(name);
      names.quantized.push_back(partner);
    }
    const auto exact = runOn(*reference.open("a"), inputs, names.reference);
    const auto rounded = runOn(*quantized.open("b"), inputs, names.quantized);
    const auto comparison = compare();
    for (const auto& [name, partner] : partners) {
      const LayerResult& layer = layerNamed(*comparison, name);
      EXPECT_NEAR(layer.accumulated.sqnrDb, plainSqnrDb(exact.at(name), rounded.at(partner)), 1e-6) << name;
      if (name == "x") continue;
      // The reference, with every other layer a constant that holds the quantized model's values.
      Tensors own;
      for (std::size_t sample = 0; sample < inputs.size(); ++sample) {
        Network cut = reference;
        cut.add("Identity", {"x"}, {}, "keeps the input");
        for (const auto& [other, itsPartner] : partners) {
          if (other == name || other == "x") continue;
          std::erase_if(cut.operations, [&](const Operation& each) { return each.name == other; });
          cut.constants[other] = rounded.at(itsPartner)[sample];
        }
        own.push_back(runOn(*cut.open("c"), {rounded.at("x_dq")[sample]}, {name}).at(name)[0]);
      }
      const double expected = plainSqnrDb(own, rounded.at(partner));
      EXPECT_NEAR(std::min(layer.own.sqnrDb, 100.0), std::min(expected, 100.0), 1e-3) << name;
    }
  }
}

TEST_F(Measuring, GivesTheSameOnOneThreadAndOnTwo) {
  make(Architecture::Residual, {.rangeFactor = {{"Relu5", 0.1}}});
  const auto one = compare();
  const auto two = compareNetworks(reference, quantized, inputs, 2);
  ASSERT_EQ(one->layers.size(), two->layers.size());
  for (std::size_t index = 0; index < one->layers.size(); ++index) {
    const LayerResult& first = one->layers[index];
    const LayerResult& second = two->layers[index];
    EXPECT_NEAR(first.accumulated.sqnrDb, second.accumulated.sqnrDb, 1e-9);
    EXPECT_EQ(first.own.text(), second.own.text());
    EXPECT_EQ(first.accumulated.largest.index, second.accumulated.largest.index);
    EXPECT_EQ(first.errors, second.errors);
    EXPECT_EQ(first.histograms, second.histograms);
    EXPECT_EQ(first.levelsUsed, second.levelsUsed);
  }
  EXPECT_EQ(one->verdict.tone, Verdict::Tone::Faulty);
  EXPECT_EQ(one->verdict.detail, two->verdict.detail);
}

TEST_F(Measuring, TensorMemoryDoesNotGrowWithTheSamples) {
  make(Architecture::OneDimensional);
  const auto peakOn = [&](int count) {
    const Sided<ModelPtr> models{reference.open("a"), quantized.open("b")};
    Tensors repeated;
    for (int index = 0; index < count; ++index) repeated.push_back(inputs[index % inputs.size()]);
    std::int64_t peak = 0;
    Progress progress([&](const ProgressReport&) { peak = std::max(peak, memoryInUse()); });
    compareModels(models, SamplesInMemory(repeated), {.threads = 1}, progress);
    return peak;
  };
  const std::int64_t few = peakOn(48);
  EXPECT_GT(few, memoryInUse());
  EXPECT_EQ(peakOn(192), few);
}

TEST_F(Measuring, CanBeCancelledInEachStage) {
  make(Architecture::Residual, {.rangeFactor = {{"Relu5", 0.1}}});
  const Sided<ModelPtr> models{reference.open("a"), quantized.open("b")};
  for (const std::string stage : {"Matching", "Measuring", "Looking", "Trying"}) {
    Progress progress([&](const ProgressReport& report) {
      if (report.stage.starts_with(stage)) progress.cancel();
    });
    EXPECT_THROW(compareModels(models, SamplesInMemory(inputs), {.threads = 2}, progress), Cancelled)
        << stage;
  }
}

TEST_F(Warnings, SameFile) {
  make(Architecture::Gated);
  const Scratch scratch;
  const Path path = scratch.write("model.onnx", "");
  Progress progress;
  const auto comparison =
      compareModels({reference.open(path), reference.open(path)}, SamplesInMemory(inputs), {}, progress);
  EXPECT_EQ(only(comparison->findings, "same-file").severity, Severity::Warning);
  EXPECT_EQ(comparison->verdict.tone, Verdict::Tone::Caution);
}

TEST_F(Warnings, DifferentNetworksAreNotDiagnosed) {
  make(Architecture::Gated);
  reference = {.input = reference.input};
  reference.weighted(random, "Dense", dense(reference.weighted(random, "Dense", "x", {20, 12})), {12, 10});
  const auto comparison = compare();
  EXPECT_EQ(only(comparison->findings, "different-networks").severity, Severity::Warning);
  EXPECT_FALSE(anyError(*comparison));
}

TEST_F(Warnings, SwappedModels) {
  make(Architecture::OneDimensional);
  std::swap(reference, quantized);
  const auto comparison = compare();
  EXPECT_NE(only(comparison->findings, "reference-quantized").advice.find("swap"), std::string::npos);
  EXPECT_FALSE(anyError(*comparison));
}

TEST_F(Warnings, AFaultOfManyLayersIsToldOnce) {
  reference = {.input = {1, 12}};
  Recipe recipe;
  for (std::string x = "x"; recipe.rangeFactor.size() < 7;) recipe.rangeFactor[x = dense(x)] = 100;
  quantize(recipe, 64);
  const Finding finding = only(compare()->findings, "wide-range");
  EXPECT_EQ(finding.severity, Severity::Error);
  EXPECT_TRUE(finding.title.ends_with("in 6 more layers.")) << finding.title;
  EXPECT_GT(finding.proof->afterDb, 25);
}

TEST_F(Warnings, OnGeneratedInputsARangeIsANoteButWeightsAreStillAnError) {
  reference = {.input = {1, 12}};
  Recipe recipe;
  std::string x = "x";
  while (recipe.rangeFactor.size() < 6) recipe.rangeFactor[x = dense(x)] = 100;
  recipe.weightRangeFactor[x = dense(x)] = 60;
  quantize(recipe);
  const Sided<ModelPtr> models{reference.open("a.onnx"), quantized.open("b.onnx")};
  Progress progress;
  const auto comparison = compareModels(models, *openSamples({}, models), {}, progress);
  std::map<Severity, std::string> titles;
  for (const Finding& finding : comparison->findings) titles[finding.severity] += finding.title;
  EXPECT_TRUE(titles[Severity::Error].starts_with("The range of the weights of")) << titles[Severity::Error];
  EXPECT_EQ(titles[Severity::Error].find("more layers"), std::string::npos);
  EXPECT_NE(titles[Severity::Note].find("more layers"), std::string::npos);
}

TEST_F(Warnings, AFaultIsJudgedBeforeASelection) {
  reference = {.input = {1, 12}};
  const std::string faulty = dense("x");
  dense(faulty);
  quantize({.rangeFactor = {{faulty, 0.05}}});
  for (Network* network : {&reference, &quantized})
    network->add("ArgMax", {network->operations.back().name}, {{"axis", std::int64_t{1}}}, "class");
  const Finding finding = only(compare()->findings, "clipping");
  EXPECT_EQ(finding.severity, Severity::Error);
  EXPECT_NE(finding.proof->sentence.find("the last layer that can be judged"), std::string::npos);
}

TEST_F(Warnings, AnOutputThatShouldBeSilentIsNeitherSoundNorNonFinite) {
  reference = {.input = {1, 12}};
  const std::string factor = reference.constant(Tensor::scalar(1.0F));
  reference.add("Mul", {dense("x"), factor});
  quantize();
  reference.constants.at(factor) = Tensor::scalar(0.0F);
  const auto comparison = compare();
  ASSERT_EQ(comparison->outputs[0].error.outcome, Outcome::ZeroReference);
  EXPECT_NE(comparison->verdict.tone, Verdict::Tone::Sound);
  EXPECT_TRUE(std::isnan(comparison->samples[0].sqnrDb));
}

TEST_F(Warnings, AnOutputLostToOrdinaryNoiseIsNotCalledSound) {
  reference = {.input = {1, 12}};
  std::string x = "x";
  for (int layer = 0; layer < 6; ++layer) x = dense(x);
  quantize({.weightBits = 2});
  const auto comparison = compare();
  ASSERT_LT(comparison->outputs[0].error.sqnrDb, 6);
  EXPECT_EQ(comparison->verdict.answers, Answers::Lost);
  EXPECT_EQ(only(comparison->findings, "spread").severity, Severity::Error);
}

TEST_F(Warnings, CodesReadWithAnotherScale) {
  make(Architecture::Gated);
  EXPECT_TRUE(quantized.open("b")->findings.empty());
  const std::string scale = quantized.constant(Tensor::scalar(1.0F));
  quantized.operation("Relu1_dq").inputs[1] = scale;
  EXPECT_EQ(only(quantized.open("b")->findings, "scale-mismatch").reference, "Relu1_dq");
  EXPECT_EQ(only(compare()->findings, "scale-mismatch").reference, "Relu1");
}

TEST_F(Warnings, ABiasScaleThatOnlyFusingWouldGetWrongIsARuntimeRisk) {
  make(Architecture::Gated, {.weightBits = 7, .biasScaleFactor = {{"Relu1", 0.25}}});
  Tensor& codes =
      quantized.constants.at(quantized.operation(quantized.operation("Relu1").inputs[2]).inputs[0]);
  codes = cast(mapAlong(toFloat(codes), 0, [](double code, auto) { return 4 * code; }), DType::Int32);
  const auto comparison = compare();
  EXPECT_EQ(only(comparison->findings, "runtime-risk").reference, "Relu1");
  EXPECT_FALSE(anyError(*comparison));
  EXPECT_EQ(only(quantized.open("b")->findings, "bias-scale").severity, Severity::Warning);
}

TEST_F(Warnings, ACorrectedBiasIsNoOtherCheckpoint) {
  reference = {.input = {1, 12}};
  const std::string bias = reference.operation(dense("x")).inputs[2];
  reference.constants.at(bias) = randomFloats(random, {12}, -0.01F, 0.01F);
  quantize({.weightBits = 3});
  reference.constants.at(bias) = Tensor::zeros(DType::Float32, {12});
  EXPECT_FALSE(anyError(*compare()));
}

TEST_F(Warnings, CountsProductsThatSaturateWithoutVnni) {
  reference = {.input = {1, 12}};
  const std::string layer = dense("x");
  reference.constants.at(reference.operation(layer).inputs[1]) = randomFloats(random, {12, 12}, 0.3F, 1);
  quantize();
  const Tensor& weights =
      quantized.constants.at(quantized.operation(quantized.operation(layer).inputs[1]).inputs[0]);
  int saturated = 0;
  inputs.resize(2);
  const auto codes = runOn(*quantized.open("b"), inputs, {"x_q"});
  for (const Tensor& x : codes.at("x_q")) {
    for (int out = 0; out < 12; ++out) {
      for (int in = 0; in < 12; in += 2)
        saturated +=
            x.at(in) * weights.at(in * 12 + out) + x.at(in + 1) * weights.at(in * 12 + 12 + out) > 32767 ? 1
                                                                                                         : 0;
    }
  }
  const Finding finding = only(compare()->findings, "runtime-risk");
  EXPECT_EQ(finding.severity, Severity::Warning);
  EXPECT_NE(finding.evidence.find(fmt::format(" {} of the 144 pairs", saturated)), std::string::npos)
      << finding.evidence;
  for (const Recipe& safe : {Recipe{.weightBits = 7}, Recipe{.symmetric = true}}) {
    quantize(safe);
    EXPECT_TRUE(compare()->findings.empty());
  }
}

TEST_F(Warnings, FindsSaturationInOneChannelOfALargeLayer) {
  reference = {.input = {1, 400}};
  const std::string layer = reference.weighted(random, "Dense", "x", {400, 400});
  reference.constants.at(reference.operation(layer).inputs[1]) =
      mapAlong(randomFloats(random, {400, 400}, -0.4F, 0.4F), 1,
               [](double value, auto channel) { return channel == 7 ? 1 : value; });
  quantize({.perChannel = false});
  EXPECT_EQ(only(compare()->findings, "runtime-risk").reference, layer);
}

TEST_F(Warnings, DpuShiftLimits) {
  const auto evidenceFor = [](int input, int weights, int bias, int output) {
    const std::string graph = placeholder("x", intsAttr("opos", {8, input})) +
                              node("y", "MatMul", {"x"},
                                   floatsAttr("weights", {1, 2}, {0, 0}) + floatsAttr("bias", {2}, {0, 0}) +
                                       intsAttr("ipos", {8, input}) + intsAttr("wpos", {8, weights}) +
                                       intsAttr("bpos", {8, bias}) + intsAttr("opos", {8, output}));
    const ModelPtr model = openModel(modelOf(graph));
    return model->findings.empty() ? "" : only(model->findings, "runtime-risk").evidence;
  };
  EXPECT_EQ(evidenceFor(6, 7, 8, 4), "");
  EXPECT_EQ(evidenceFor(10, 10, 4, 4), "");
  EXPECT_EQ(evidenceFor(10, 11, 8, 4),
            "shift_cut is weights 11 + input 10 − output 4 = 17, outside 0 to 16.");
  EXPECT_EQ(evidenceFor(1, 2, 3, 4), "shift_cut is weights 2 + input 1 − output 4 = -1, outside 0 to 16.");
  EXPECT_EQ(evidenceFor(10, 10, 3, 4), "shift_bias is weights 10 + input 10 − bias 3 = 17, outside 0 to 16.");
}

}  // namespace
}  // namespace ql::test
