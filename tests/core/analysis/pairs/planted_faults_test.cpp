// Plants each kind of fault in random networks, and holds the diagnosis against what was planted.
// QUANTLENS_SEEDS sets how many networks of each architecture are tried for each row of the tables.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/base/text.h"
#include "tests/support/plain_quantizer.h"

namespace ql::test {
namespace {

/// A fault counts as harmful when the output is this much worse than without it.
constexpr double kHarmDb = 6;

int seedCount() {
  const char* given = std::getenv("QUANTLENS_SEEDS");
  return given == nullptr ? 3 : std::stoi(given);
}

/// A random network with its inputs and its recipe, and the ways to spoil them.
class Scene {
 public:
  Scene(Architecture architecture, int seed, int row)
      : random_((seed * 100 + row) * 10 + static_cast<int>(architecture)) {
    reference = randomNetwork(random_, architecture);
    // On fewer values, the ranges of heavy-tailed products come out too narrow: a fault that nobody planted.
    const auto count = static_cast<int>(std::max<std::int64_t>(16, 2000 / elementCount(reference.input)));
    calibration = randomInputs(random_, reference.input, count);
    inputs = randomInputs(random_, reference.input, std::array{8, 16, 24}[random_() % 3]);
    recipe = {.perChannel = random_() % 3 > 0, .symmetric = random_() % 3 == 0};
  }

  Network reference;
  Tensors calibration;
  Tensors inputs;
  Recipe recipe;
  Network sound;
  Network spoiled;
  std::set<std::string> places;  ///< Where the finding may be.
  double strength = 0;

  Network quantized() const { return quantizeNetwork(reference, calibrate(reference, calibration), recipe); }

  void narrowRange() { scaleRange(1 / draw(2.5, 30)); }
  void widenRange() { scaleRange(draw(25, 300)); }
  void narrowWeightRange() { scaleWeightRange(1 / draw(3, 30)); }
  void widenWeightRange() { scaleWeightRange(draw(25, 120)); }

  /// As a batch norm leaves a channel that never fires: huge weights, and no output.
  void inflateChannel() {
    const FusedOperation layer = pick([](const auto& each) { return each.hasWeights() && each.clamp; });
    draw(25, 300);
    changeChannel(layer, strength, -100 * strength);
    recipe.perChannel = true;
    spoil([&] { recipe.perChannel = false; });
  }

  void joinBoxesAndScores() {
    const std::string last = reference.operations.back().name;
    const std::string boxes = reference.add("Mul", {last, scalar(draw(30, 1000))});
    places = {
        reference.add("Concat", {boxes, reference.add("Sigmoid", {last})}, {{"axis", std::int64_t{1}}})};
    recipe.leftInFloat = places;
    spoil([&] { recipe.leftInFloat = {}; });
  }

  void joinUnequalPartsMidway() {
    const std::string name = pickInnerLayer();
    const std::int64_t length = runOn(*reference.open("float.onnx"), {inputs[0]}, {name}).at(name)[0].dim(1);
    const auto number = [&](std::int64_t value) { return reference.constant(Tensor::list(Ints{value})); };
    const std::string factor = scalar(draw(30, 1000));
    insertAfter(name, [&] {
      const std::string large = reference.add("Mul", {name, factor});
      reference.add("Concat", {large, reference.add("Tanh", {name})}, {{"axis", std::int64_t{1}}}, "joined");
      reference.add("Slice", {"joined", number(0), number(length), number(1)}, {}, "large");
      reference.add("Slice", {"joined", number(length), number(2 * length), number(1)}, {}, "small");
      return reference.add("Add", {reference.add("Div", {"large", factor}), "small"});
    });
    places = {"joined"};
    recipe.leftInFloat = {"joined", "large", "small"};
    spoil([&] { recipe.leftInFloat = {}; });
  }

  void misstateBiasScale() {
    const std::string name = pick(&Operation::hasWeights).name;
    draw(3, 100);
    spoil([&] { recipe.biasScaleFactor[name] = random_() % 3 > 0 ? strength : 1 / strength; });
  }

  /// Nearly dead weights give their channel a scale on which its bias does not fit 32 bits.
  void overflowBias() {
    changeChannel(pick(&Operation::hasWeights), 1 / draw(1e7, 1e9), 2);
    recipe.perChannel = false;
    spoil([&] { recipe.perChannel = true; });
  }

  void turnAxis() {
    const auto square = [&](const FusedOperation& each) {
      return each.hasWeights() && weightsOf(each).dim(0) == weightsOf(each).dim(1);
    };
    const std::string name = pick(square).name;
    recipe.perChannel = true;
    spoil([&] { recipe.wrongAxis = name; });
  }

  void retrain() {
    sound = quantized();
    const Network original = reference;
    draw(0.15, 1.5);
    for (int count = std::array{1, 1, 2, 8}[random_() % 4]; count > 0; --count) {
      Tensor& weights = weightsOf(pick(&Operation::hasWeights));
      std::normal_distribution noise(1.0, strength);
      weights = mapAlong(weights, 0, [&](double value, auto) { return value * noise(random_); });
    }
    spoiled = quantized();
    reference = original;
  }

  void calibrateOnOtherInputs() {
    places = {"x"};
    draw(20, 255);
    const double size = random_() % 2 == 0 ? strength : 1 / strength;
    spoil([&] { calibration = randomInputs(random_, reference.input, std::ssize(calibration), size); });
  }

  /// A square passes 65504, as those in a normalization do.
  void overflowFloat16() {
    const std::string name = pickInnerLayer();
    const auto [lowest, highest] = calibrate(reference, inputs).at(name);
    const std::string factor = scalar(0);
    insertAfter(name, [&] {
      const std::string large = reference.add("Mul", {name, factor});
      const std::string root = reference.add("Sqrt", {reference.add("Mul", {large, large}, {}, "square")});
      return reference.add("Div", {root, factor});
    });
    places = {"square"};
    const double limit = 256 / std::max(-lowest, highest);
    reference.constants[factor] = Tensor::filled(DType::Float32, {}, limit / 2);
    sound = toFloat16(reference);
    reference.constants[factor] = Tensor::filled(DType::Float32, {}, limit * draw(1.1, 10));
    spoiled = toFloat16(reference);
  }

  void loseActivation() {
    const std::string name = pick([](const FusedOperation& each) { return each.clamp.has_value(); }).name;
    spoil([&] { recipe.lostActivation = name; });
  }

  /// A converter's slip: padding on one side, a softmax along the other axis, a factor on a product.
  void changeAttribute() {
    const FusedOperation layer = pick([&](const FusedOperation& each) {
      return each.op == "Softmax" || each.op == "Gemm" || (each.op == "Conv" && weightsOf(each).dim(2) > 1);
    });
    const Ranges ranges = calibrate(reference, calibration);
    sound = quantizeNetwork(reference, ranges, recipe);
    Network converted = reference;
    Attributes& attributes = converted.operation(layer.head).attributes;
    if (layer.op == "Softmax") attributes["axis"] = std::int64_t{1};
    if (layer.op == "Gemm") attributes["alpha"] = 1 / draw(1.5, 4);
    if (layer.op == "Conv") {
      Ints& pads = std::get<Ints>(attributes.at("pads"));
      ++pads[0];
      --pads[pads.size() / 2];
    }
    spoiled = quantizeNetwork(converted, ranges, recipe);
  }

 private:
  double draw(double lowest, double highest) {
    return strength = lowest * std::pow(highest / lowest, std::uniform_real_distribution()(random_));
  }
  std::string scalar(double value) { return reference.constant(Tensor::filled(DType::Float32, {}, value)); }
  Tensor& weightsOf(const Operation& layer) { return reference.constants.at(layer.inputs[1]); }

  FusedOperation pick(const std::function<bool(const FusedOperation&)>& suits) {
    Network folded = reference;
    std::vector<FusedOperation> layers = fuse(folded);
    std::erase_if(layers, std::not_fn(suits));
    const FusedOperation& layer = layers.at(random_() % layers.size());
    places.insert(layer.name);
    return layer;
  }

  std::string pickInnerLayer() {
    return pick([&](const FusedOperation& each) { return each.name != reference.operations.back().name; })
        .name;
  }

  /// What read `name` then reads the result of `addOperations`.
  void insertAfter(const std::string& name, const std::function<std::string()>& addOperations) {
    std::vector<Operation>& all = reference.operations;
    const auto count = std::ssize(all);
    const auto place = &reference.operation(name) - all.data() + 1;
    const std::string result = addOperations();
    for (auto index = place; index < count; ++index) std::ranges::replace(all[index].inputs, name, result);
    std::rotate(all.begin() + place, all.begin() + count, all.end());
  }

  void changeChannel(const Operation& layer, double weightFactor, double newBias) {
    Tensor& weights = weightsOf(layer);
    Tensor& bias = reference.constants.at(layer.inputs[2]);
    const std::int64_t channel = random_() % bias.size();
    weights = mapAlong(weights, layer.outputAxis(),
                       [&](double value, auto c) { return c == channel ? value * weightFactor : value; });
    bias = mapAlong(bias, 0, [&](double value, auto c) { return c == channel ? newBias : value; });
  }

  void spoil(const std::function<void()>& mistake) {
    sound = quantized();
    mistake();
    spoiled = quantized();
  }

  void scaleRange(double factor) {
    places = {"x"};
    if (random_() % 10 > 0) {
      places.clear();
      pick([](const FusedOperation& each) { return !each.inheritsRange(); });
    }
    spoil([&] { recipe.rangeFactor[*places.begin()] = factor; });
  }

  void scaleWeightRange(double factor) {
    const std::string name = pick(&Operation::hasWeights).name;
    spoil([&] { recipe.weightRangeFactor[name] = factor; });
  }

  std::mt19937 random_;
};

Tensors outputsOf(const Network& network, const Tensors& inputs) {
  const std::string& name = network.operations.back().name;
  return runOn(*network.open("measured.onnx"), inputs, {name}).at(name);
}

/// On the whole output or on its second half, where the scores that follow boxes are.
bool harms(const Scene& scene) {
  std::array outputs{outputsOf(scene.reference, scene.inputs), outputsOf(scene.sound, scene.inputs),
                     outputsOf(scene.spoiled, scene.inputs)};
  const auto isWorse = [&] {
    const double spoiled = plainSqnrDb(outputs[0], outputs[2]);
    return std::isnan(spoiled) || spoiled < plainSqnrDb(outputs[0], outputs[1]) - kHarmDb;
  };
  if (isWorse()) return true;
  if (scene.reference.operations.back().op != "Concat") return false;
  for (Tensors& tensors : outputs) {
    for (Tensor& tensor : tensors) tensor = tensor.reshaped({2, tensor.size() / 2}).row(1);
  }
  return isWorse();
}

std::string listFindings(const Comparison& comparison) {
  std::string text = "; output " + comparison.outputs[0].error.text();
  for (const Finding& finding : comparison.findings) {
    if (std::string(nameOf(finding.kind)) == "runtime-risk") continue;
    text += fmt::format("\n  {} {} at {}: {} {}", nameOf(finding.severity), nameOf(finding.kind),
                        finding.reference, finding.evidence, finding.proof ? finding.proof->sentence : "");
  }
  return text;
}

void forEachScene(int row, const std::function<void(Scene&, const std::string&)>& work) {
  for (int seed = 0; seed < seedCount(); ++seed) {
    for (const Architecture architecture : kArchitectures) {
      Scene scene(architecture, seed, row);
      work(scene, fmt::format("{}, seed {}", nameOf(architecture), seed));
    }
  }
}

TEST(PlantedFaults, AreTheFirstError) {
  struct Fault {
    const char* kind;
    const char* how;
    void (Scene::*plant)();
  };
  const std::vector<Fault> faults{
      {"clipping", "activations", &Scene::narrowRange},
      {"clipping", "weights", &Scene::narrowWeightRange},
      {"wide-range", "activations", &Scene::widenRange},
      {"wide-range", "weights", &Scene::widenWeightRange},
      {"channel-imbalance", "a huge dead channel", &Scene::inflateChannel},
      {"mixed-ranges", "in the output", &Scene::joinBoxesAndScores},
      {"mixed-ranges", "midway", &Scene::joinUnequalPartsMidway},
      {"bias-scale", "misstated", &Scene::misstateBiasScale},
      {"bias-scale", "overflowing", &Scene::overflowBias},
      {"wrong-axis", "square weights", &Scene::turnAxis},
      {"weights-differ", "some layers", &Scene::retrain},
      {"input-range", "other calibration", &Scene::calibrateOnOtherInputs},
      {"non-finite", "float16", &Scene::overflowFloat16},
      {"activation-lost", "Relu or Clip", &Scene::loseActivation},
      {"unexplained", "a changed attribute", &Scene::changeAttribute},
  };
  std::string table =
      fmt::format("{:40} {:>8} {:>8} {:>12}\n", "fault", "harmless", "harmful", "first error");
  for (int row = 0; row < faults.size(); ++row) {
    const Fault& fault = faults[row];
    const std::string label = fmt::format("{}, {}", fault.kind, fault.how);
    int harmless = 0;
    int harmful = 0;
    int found = 0;
    forEachScene(row, [&](Scene& scene, const std::string& name) {
      (scene.*fault.plant)();
      const auto comparison = compareNetworks(scene.reference, scene.spoiled, scene.inputs);
      const std::vector<Finding>& findings = comparison->findings;
      const auto errors = std::ranges::count(findings, Severity::Error, &Finding::severity);
      const bool right = errors > 0 && std::string(nameOf(findings[0].kind)) == fault.kind &&
                         scene.places.contains(findings[0].reference);
      const bool matters = harms(scene);
      ++(matters ? harmful : harmless);
      found += matters && right ? 1 : 0;
      // A harmless fault may go untold, but nothing else may be blamed, and one fault is one error.
      if (errors == (right ? 1 : 0) && (right || !matters)) return;
      ADD_FAILURE() << fmt::format("{} in {}: {} at {}, strength {:.3g}{}", label, name,
                                   matters ? "harmful" : "harmless", *scene.places.begin(), scene.strength,
                                   listFindings(*comparison));
    });
    EXPECT_GT(harmful, 0) << label;
    table += fmt::format("{:40} {:8} {:8} {:12}\n", label, harmless, harmful, found);
  }
  fmt::print("{}", table);
}

TEST(SoundNetworks, GiveNoError) {
  const std::vector<std::pair<const char*, std::function<void(Scene&)>>> variants{
      {"8 bits", [](Scene&) {}},
      {"8 bits, 2 samples", [](Scene& scene) { scene.inputs.resize(2); }},
      {"16-bit activations", [](Scene& scene) { scene.recipe.activationBits = 16; }},
      {"4-bit weights", [](Scene& scene) { scene.recipe.weightBits = 4; }},
      {"3-bit weights held in int8", [](Scene& scene) { scene.recipe.weightBits = 3; }},
      {"float16", [](Scene& scene) { scene.sound = toFloat16(scene.reference); }},
  };
  std::string table = fmt::format("{:40} {:>8} {:>8} {:>12}\n", "sound", "pairs", "errors", "warnings");
  for (int row = 0; row < variants.size(); ++row) {
    std::map<Severity, int> pairsWith;
    forEachScene(50 + row, [&](Scene& scene, const std::string& name) {
      variants[row].second(scene);
      if (scene.sound.operations.empty()) scene.sound = scene.quantized();
      const auto comparison = compareNetworks(scene.reference, scene.sound, scene.inputs);
      EXPECT_TRUE(comparison->unmatched.reference.empty()) << variants[row].first << " in " << name;
      const auto first = std::ranges::find_if(comparison->findings, [](const Finding& each) {
        return std::string(nameOf(each.kind)) != "runtime-risk";
      });
      if (first == comparison->findings.end()) return;
      ++pairsWith[first->severity];
      EXPECT_TRUE(first->severity != Severity::Error)
          << variants[row].first << " in " << name << listFindings(*comparison);
    });
    table += fmt::format("{:40} {:8} {:8} {:12}\n", variants[row].first, seedCount() * kArchitectures.size(),
                         pairsWith[Severity::Error], pairsWith[Severity::Warning]);
  }
  fmt::print("{}", table);
}

}  // namespace
}  // namespace ql::test
