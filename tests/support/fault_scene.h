#pragma once

#include <algorithm>
#include <cmath>

#include "tests/support/tflite_network.h"

namespace ql::test {

/// A random network with its inputs and its recipe, and the ways to spoil them.
class FaultScene {
 public:
  FaultScene(Architecture architecture, int seed, int row, Format format = Format::Onnx)
      : format_(format), random_((seed * 100 + row) * 10 + static_cast<int>(architecture)) {
    reference = randomNetwork(random_, architecture);
    // On fewer values, the ranges of heavy-tailed products come out too narrow: a fault that nobody planted.
    const auto count = static_cast<int>(std::max<std::int64_t>(16, 2000 / elementCount(reference.input)));
    calibration = randomInputs(random_, reference.input, count);
    inputs = randomInputs(random_, reference.input, std::array{8, 16, 24}[random_() % 3]);
    recipe = {.perChannel = random_() % 3 > 0, .symmetric = random_() % 3 == 0 && format == Format::Onnx};
  }

  Network reference;
  Tensors calibration;
  Tensors inputs;
  Recipe recipe;
  ModelPtr sound;
  ModelPtr spoiled;
  std::set<std::string> places;  ///< Where the finding may be; empty for anywhere.
  double strength = 0;

  ModelPtr openReference() const {
    return format_ == Format::Onnx ? reference.open("float.onnx") : toTfLite(reference).open("float.tflite");
  }
  /// The inputs in the models' layout.
  Tensors fed() const { return format_ == Format::Onnx ? inputs : withChannelsLast(inputs); }

  ModelPtr quantized() const {
    const auto withDefaults = [&](Ranges ranges) {
      for (auto& [name, range] : ranges) range = defaultRange_.value_or(range);
      return ranges;
    };
    if (format_ == Format::Onnx)
      return quantizeNetwork(reference, withDefaults(calibrate(reference, calibration)), recipe)
          .open("quantized.onnx");
    const TfLiteNetwork network = toTfLite(reference);
    return quantizeNetwork(network, withDefaults(calibrate(network, withChannelsLast(calibration))), recipe)
        .open("quantized.tflite");
  }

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
    const std::int64_t length = shapeOf(name)[1];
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
    sound = toFloat16(reference).open("half.onnx");
    reference.constants[factor] = Tensor::filled(DType::Float32, {}, limit * draw(1.1, 10));
    spoiled = toFloat16(reference).open("half.onnx");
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
    sound = quantized();
    Network converted = reference;
    Attributes& attributes = converted.operation(layer.head).attributes;
    if (layer.op == "Softmax") attributes["axis"] = std::int64_t{1};
    if (layer.op == "Gemm") attributes["alpha"] = 1 / draw(1.5, 4);
    if (layer.op == "Conv") {
      Ints& pads = std::get<Ints>(attributes.at("pads"));
      ++pads[0];
      --pads[pads.size() / 2];
    }
    spoiled = quantizeNetwork(converted, ranges, recipe).open("quantized.onnx");
  }

  void skipCalibration() {
    const double top = std::array{1.0, 127.0, 255.0}[random_() % 3];
    spoil([&] { defaultRange_ = {top == 127 ? -128 : 0, top}; });
  }

  /// Attention's mask, on every other position of the last axis.
  void maskWithHugeConstant() {
    const std::string name = pickInnerLayer();
    draw(1e4, 1e9);
    const std::string mask =
        alongLastAxis(name, [&](std::int64_t at) { return at % 2 == 1 ? -strength : 0; });
    insertAfter(name, [&] {
      const std::string masked =
          reference.add("Add", {reference.add("Mul", {name, scalar(3)}), mask}, {}, "masked");
      return reference.add("Add", {name, reference.add("Mul", {name, reference.add("Softmax", {masked})})});
    });
    places = recipe.leftInFloat = {"masked"};
    spoil([&] { recipe.leftInFloat = {}; });
  }

  /// A position's angle is finely rounded as a number, and coarsely as an angle.
  void roundAnAngle() {
    const std::string name = pickInnerLayer();
    const std::int64_t length = shapeOf(name).back();
    draw(400, 4000);
    const std::string turns =
        alongLastAxis(name, [&](std::int64_t at) { return strength * (at + 1.0) / length; });
    insertAfter(name, [&] {
      const std::string angle = reference.add("Add", {reference.add("Tanh", {name}), turns}, {}, "angle");
      return reference.add("Mul", {name, reference.add("Sin", {angle})});
    });
    places = recipe.leftInFloat = {"angle"};
    spoil([&] { recipe.leftInFloat = {}; });
  }

  /// One position is huge, as a transformer's first token is, and a bounded activation follows.
  void addOutliers() {
    const std::string name = pickInnerLayer();
    draw(300, 3000);
    const std::string spike = alongLastAxis(name, [&](std::int64_t at) { return at == 0 ? strength : 0; });
    insertAfter(name, [&] {
      const std::string spiked = reference.add("Add", {reference.add("Tanh", {name}), spike}, {}, "spiked");
      return reference.add("Mul", {name, reference.add("Tanh", {spiked})});
    });
    places = recipe.leftInFloat = {"spiked"};
    spoil([&] { recipe.leftInFloat = {}; });
  }

  void swapOperands() {
    const std::string name = pickInnerLayer();
    insertAfter(
        name, [&] { return reference.add("Sub", {name, reference.add("Sigmoid", {name})}, {}, "changed"); });
    convertWrongly([](Operation& operation) { std::ranges::reverse(operation.inputs); });
  }

  void replaceActivation() {
    const std::string name = pickInnerLayer();
    insertAfter(name, [&] { return reference.add("Tanh", {name}, {}, "changed"); });
    convertWrongly([](Operation& operation) { operation.op = "Sigmoid"; });
  }

 private:
  double draw(double lowest, double highest) {
    return strength = lowest * std::pow(highest / lowest, std::uniform_real_distribution()(random_));
  }
  std::string scalar(double value) { return reference.constant(Tensor::filled(DType::Float32, {}, value)); }
  Tensor& weightsOf(const Operation& layer) { return reference.constants.at(layer.inputs[1]); }

  Shape shapeOf(const std::string& name) const {
    return runOn(*reference.open("float.onnx"), {inputs[0]}, {name}).at(name)[0].shape();
  }

  std::string alongLastAxis(const std::string& name, const std::function<double(std::int64_t)>& valueAt) {
    return reference.constant(mapAlong(Tensor::zeros(DType::Float32, {shapeOf(name).back()}), 0,
                                       [&](double, std::int64_t at) { return valueAt(at); }));
  }

  void convertWrongly(const std::function<void(Operation&)>& slip) {
    places = {"changed"};
    const Network original = reference;
    spoil([&] { slip(reference.operation("changed")); });
    reference = original;
  }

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

  Format format_;
  std::mt19937 random_;
  std::optional<std::pair<double, double>> defaultRange_;
};

}  // namespace ql::test
