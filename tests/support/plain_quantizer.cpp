#include "tests/support/plain_quantizer.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/convert.h"

namespace ql::test {
namespace {

void foldBatchNorm(Network& network, const Operation& layer, const Operation& norm) {
  const auto parameter = [&](int input, std::int64_t c) {
    return network.constants.at(norm.inputs[input]).at(c);
  };
  const auto factor = [&](std::int64_t c) { return parameter(1, c) / std::sqrt(parameter(4, c) + 1e-5); };
  Tensor& weights = network.constants.at(layer.inputs[1]);
  Tensor& bias = network.constants.at(layer.inputs[2]);
  weights = mapAlong(weights, layer.outputAxis(), [&](double value, auto c) { return value * factor(c); });
  bias = mapAlong(
      bias, 0, [&](double value, auto c) { return (value - parameter(3, c)) * factor(c) + parameter(2, c); });
}

class QdqWriter {
 public:
  QdqWriter(const Network& network, Ranges ranges, const Recipe& recipe)
      : result_{.input = network.input, .constants = network.constants},
        ranges_(std::move(ranges)),
        recipe_(recipe) {
    round("x");
  }

  void write(FusedOperation layer) {
    const std::string source = layer.inputs[0];
    if (layer.inheritsRange()) ranges_[layer.name] = ranges_.at(source);
    if (layer.hasWeights()) roundParameters(layer);
    for (std::string& input : layer.inputs) {
      if (scales_.contains(input)) input += "_dq";
    }
    const bool lost = recipe_.lostActivation == layer.name;
    if (layer.clamp && !lost && (recipe_.symmetric || recipe_.leftInFloat.contains(layer.name))) {
      layer.clamp->inputs[0] = result_.add(layer.op, layer.inputs, layer.attributes, layer.head);
      result_.operations.push_back(*layer.clamp);
    } else {
      result_.operations.push_back(layer);
    }
    if (lost) ranges_.at(layer.name).first = -ranges_.at(layer.name).second;
    round(layer.name);
  }

  const Network& result() const { return result_; }

 private:
  void round(const std::string& name) {
    if (recipe_.leftInFloat.contains(name)) return;
    auto& [lowest, highest] = ranges_.at(name);
    lowest *= factorFor(recipe_.rangeFactor, name);
    highest *= factorFor(recipe_.rangeFactor, name);
    const double steps = std::exp2(recipe_.activationBits) - 1;
    const double scale =
        recipe_.symmetric ? std::max(-lowest, highest) / std::floor(steps / 2) : (highest - lowest) / steps;
    const DType narrow = recipe_.symmetric ? DType::Int8 : DType::UInt8;
    const DType wide = recipe_.symmetric ? DType::Int16 : DType::UInt16;
    const std::string scaleName = result_.constant(Tensor::filled(DType::Float32, {}, scale));
    const std::string zero = result_.constant(Tensor::filled(
        recipe_.activationBits == 8 ? narrow : wide, {}, recipe_.symmetric ? 0 : std::rint(-lowest / scale)));
    result_.add("QuantizeLinear", {name, scaleName, zero}, {}, name + "_q");
    result_.add("DequantizeLinear", {name + "_q", scaleName, zero}, {}, name + "_dq");
    scales_[name] = scale;
  }

  void roundParameters(FusedOperation& layer) {
    const int axis = layer.outputAxis();
    const Tensor weights = result_.constants.at(layer.inputs[1]);
    const double top = std::exp2(recipe_.weightBits - 1) - 1;
    const double factor = factorFor(recipe_.weightRangeFactor, layer.name);
    std::vector<double> scales(recipe_.perChannel ? weights.dim(axis) : 1);
    mapAlong(weights, axis, [&](double value, auto c) {
      double& scale = scales[c % scales.size()];
      return scale = std::max(scale, std::abs(value) / top * factor);
    });
    layer.inputs[1] =
        store(weights, scales, axis, top, recipe_.weightBits == 4 ? DType::Int4 : DType::Int8, 1);
    if (recipe_.wrongAxis == layer.name)
      result_.operations.back().attributes["axis"] = std::int64_t{1 - axis};
    if (!scales_.contains(layer.inputs[0])) return;
    for (double& scale : scales) scale *= scales_.at(layer.inputs[0]);
    layer.inputs[2] = store(result_.constants.at(layer.inputs[2]), scales, 0, kLargestFloatInInt32,
                            DType::Int32, factorFor(recipe_.biasScaleFactor, layer.name));
  }

  std::string store(const Tensor& values, const std::vector<double>& scales, int axis, double top, DType type,
                    double misstated) {
    const Tensor codes = mapAlong(values, axis, [&](double value, auto c) {
      return std::clamp(std::rint(value / scales[c % scales.size()]), -top, top);
    });
    Tensor stated =
        mapAlong(toFloat(Tensor::list(scales)), 0, [&](double scale, auto) { return scale * misstated; });
    if (scales.size() == 1) stated = stated.reshaped({});
    return result_.add("DequantizeLinear", {result_.constant(cast(codes, type)), result_.constant(stated)},
                       {{"axis", std::int64_t{axis}}});
  }

  Network result_;
  Ranges ranges_;
  const Recipe& recipe_;
  std::map<std::string, double> scales_;
};

}  // namespace

double factorFor(const std::map<std::string, double>& factors, const std::string& name) {
  return factors.contains(name) ? factors.at(name) : 1;
}

bool FusedOperation::inheritsRange() const {
  return op == "MaxPool" || op == "AveragePool" || op == "Flatten" || op == "Transpose" || op == "Slice";
}

std::vector<FusedOperation> fuse(Network& network) {
  std::map<std::string, int> readers;
  for (const Operation& operation : network.operations) {
    for (const std::string& input : operation.inputs) ++readers[input];
  }
  std::vector<FusedOperation> layers;
  for (const Operation& operation : network.operations) {
    const auto last = std::ranges::find(layers, operation.inputs[0], &Operation::name);
    const bool follows = last != layers.end() && readers[last->name] == 1 && !last->clamp;
    if (follows && operation.op == "BatchNormalization" && last->hasWeights()) {
      foldBatchNorm(network, *last, operation);
      last->name = operation.name;
    } else if (follows && (operation.op == "Relu" || operation.op == "Clip") && !last->inheritsRange()) {
      last->clamp = operation;
      last->name = operation.name;
    } else {
      layers.push_back({operation, operation.name});
    }
  }
  return layers;
}

Ranges rangesOf(const std::map<std::string, Tensors>& seen) {
  Ranges ranges;
  for (const auto& [name, tensors] : seen) {
    float lowest = 0;
    float highest = 1e-6F;
    for (const Tensor& tensor : tensors) {
      for (const float value : tensor.values<float>()) {
        lowest = value < lowest ? value : lowest;
        highest = value > highest ? value : highest;
      }
    }
    ranges[name] = {lowest, highest};
  }
  return ranges;
}

Ranges calibrate(const Network& network, const Tensors& inputs) {
  Names names{"x"};
  for (const Operation& operation : network.operations) names.push_back(operation.name);
  return rangesOf(runOn(*network.open("calibrated.onnx"), inputs, names));
}

Network quantizeNetwork(Network network, Ranges ranges, const Recipe& recipe) {
  const std::vector<FusedOperation> layers = fuse(network);
  QdqWriter writer(network, std::move(ranges), recipe);
  for (const FusedOperation& layer : layers) writer.write(layer);
  return writer.result();
}

Network toFloat16(const Network& network) {
  constexpr std::int64_t kOnnxFloat = 1;
  constexpr std::int64_t kOnnxFloat16 = 10;
  Network half = network;
  half.rename({{"x", "x_half"}});
  half.operations.insert(half.operations.begin(), {"Cast", "x_half", {"x"}, {{"to", kOnnxFloat16}}});
  half.add("Cast", {half.operations.back().name}, {{"to", kOnnxFloat}});
  for (auto& [name, tensor] : half.constants) {
    if (isFloat(tensor.type())) tensor = cast(tensor, DType::Float16);
  }
  return half;
}

}  // namespace ql::test
