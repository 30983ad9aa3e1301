#include <algorithm>
#include <cmath>

#include "core/tensor/convert.h"
#include "tests/support/tflite_network.h"

namespace ql::test {
namespace {

class Int8Writer {
 public:
  Int8Writer(const TfLiteNetwork& network, const Ranges& ranges, const Recipe& recipe)
      : network_(network), ranges_(ranges), recipe_(recipe) {
    require(recipe.activationBits == 8, "only 8-bit activations are written");
    result_.tensors["x"] = network.tensors.at("x");
    for (const TfLiteOperator& each : network.operators) {
      recipe.leftInFloat.contains(each.name) ? writeInFloat(each) : writeInCodes(each);
    }
    for (const std::string& output : network.outputs()) realOf(output);
  }

  const TfLiteNetwork& result() const { return result_; }

 private:
  void writeInFloat(TfLiteOperator each) {
    for (std::string& input : each.inputs) input = realOf(input);
    add(each, network_.tensors.at(each.name));
  }

  void writeInCodes(TfLiteOperator each) {
    const std::size_t data = each.op == "TRANSPOSE_CONV" ? 2 : 0;
    for (std::size_t index = 0; index < each.inputs.size(); ++index) {
      const bool isParameter = each.hasWeights() && (index == 1 || index + 1 == each.inputs.size());
      if (!isParameter) each.inputs[index] = codesOf(each.inputs[index]);
    }
    const TfLiteTensor source = result_.tensors.at(each.inputs[data]);
    if (each.hasWeights()) roundParameters(each, source.scales[0]);
    if (recipe_.lostActivation == each.name) each.options.erase("fused_activation_function");

    TfLiteTensor result = calibrated(each.name);
    const auto impose = [&](float scale, std::int64_t zeroPoint) {
      result.scales = {scale};
      result.zeroPoint = zeroPoint;
    };
    if (each.op == "LOGISTIC" || each.op == "SOFTMAX") impose(1.0F / 256, -128);
    if (each.op == "TANH") impose(1.0F / 128, 0);
    if (each.op.ends_with("_POOL_2D") || each.op == "RESHAPE" || each.op == "PAD")
      impose(source.scales[0], source.zeroPoint);
    if (each.op == "CONCATENATION") {
      // Its kernel only copies codes.
      for (std::string& input : each.inputs) {
        TfLiteTensor part = result;
        part.shape = result_.tensors.at(input).shape;
        input = add({"QUANTIZE", fmt::format("{}/{}", each.name, input), {input}}, part);
      }
    }
    add(each, result);
  }

  std::string realOf(const std::string& name) {
    const TfLiteTensor& original = network_.tensors.at(name);
    if (original.constant) result_.tensors[name] = original;
    if (result_.tensors.at(name).scales.empty()) return name;
    return add({"DEQUANTIZE", name + "_float", {name}}, original);
  }

  /// Shapes and axes stay as they are.
  std::string codesOf(const std::string& name) {
    const TfLiteTensor& original = network_.tensors.at(name);
    if (original.constant) {
      result_.tensors[name] = original.type == DType::Float32 ? roundedOperand(original) : original;
      return name;
    }
    if (!result_.tensors.at(name).scales.empty()) return name;
    return add({"QUANTIZE", name + "_int8", {name}}, calibrated(name));
  }

  TfLiteTensor calibrated(const std::string& name) const {
    auto [lowest, highest] = ranges_.at(name);
    if (recipe_.lostActivation == name) lowest = -highest;
    const double factor = factorFor(recipe_.rangeFactor, name);
    return spanning(network_.tensors.at(name).shape, lowest * factor, highest * factor);
  }

  TfLiteTensor spanning(const Shape& shape, double lowest, double highest) const {
    const double scale = recipe_.symmetric ? std::max(-lowest, highest) / 127 : (highest - lowest) / 255;
    return {.shape = shape,
            .type = DType::Int8,
            .scales = {static_cast<float>(scale)},
            .zeroPoint = recipe_.symmetric ? 0 : std::llrint(-lowest / scale) - 128};
  }

  TfLiteTensor roundedOperand(const TfLiteTensor& original) const {
    const std::vector<double> values = original.constant.toDoubles();
    const auto [lowest, highest] = std::ranges::minmax(values);
    TfLiteTensor rounded = spanning(original.shape, std::min(lowest, 0.0), std::max(highest, 1e-6));
    fillWithCodes(rounded, original.constant, -128, 127);
    return rounded;
  }

  void roundParameters(const TfLiteOperator& each, float inputScale) {
    const Tensor& values = network_.tensors.at(each.inputs[1]).constant;
    const double top = std::exp2(recipe_.weightBits - 1) - 1;
    const double factor = factorFor(recipe_.weightRangeFactor, each.name);
    TfLiteTensor weights{.shape = values.shape(), .type = DType::Int8};
    weights.axis = each.op == "DEPTHWISE_CONV_2D" ? 3 : 0;
    weights.scales.resize(recipe_.perChannel ? values.dim(weights.axis) : 1);
    mapAlong(values, weights.axis, [&](double value, auto c) {
      float& scale = weights.scales[c % weights.scales.size()];
      return scale = std::max(scale, static_cast<float>(std::abs(value) / top * factor));
    });
    fillWithCodes(weights, values, -top, top);
    if (recipe_.wrongAxis == each.name) weights.axis = values.rank() - 1 - weights.axis;

    const Tensor& offsets = network_.tensors.at(each.inputs.back()).constant;
    TfLiteTensor bias{.shape = offsets.shape(), .type = DType::Int32, .scales = weights.scales};
    for (float& scale : bias.scales) scale *= inputScale;
    fillWithCodes(bias, offsets, -kLargestFloatInInt32, kLargestFloatInInt32);
    for (float& scale : bias.scales)
      scale *= static_cast<float>(factorFor(recipe_.biasScaleFactor, each.name));

    result_.tensors[each.inputs[1]] = weights;
    result_.tensors[each.inputs.back()] = bias;
  }

  static void fillWithCodes(TfLiteTensor& tensor, const Tensor& values, double lowest, double highest) {
    const Tensor listed = values.rank() == 0 ? values.reshaped({1}) : values;
    const Tensor codes = mapAlong(listed, tensor.axis, [&](double value, auto c) {
      const double steps = std::rint(value / tensor.scales[c % tensor.scales.size()]);
      return std::clamp(steps + static_cast<double>(tensor.zeroPoint), lowest, highest);
    });
    tensor.constant = cast(codes, tensor.type).reshaped(values.shape());
  }

  /// A conversion that several operators ask for is added once.
  std::string add(const TfLiteOperator& each, const TfLiteTensor& result) {
    if (result_.tensors.emplace(each.name, result).second) result_.operators.push_back(each);
    return each.name;
  }

  const TfLiteNetwork& network_;
  const Ranges& ranges_;
  const Recipe& recipe_;
  TfLiteNetwork result_;
};

}  // namespace

Ranges calibrate(const TfLiteNetwork& network, const Tensors& inputs) {
  Names names{"x"};
  for (const TfLiteOperator& each : network.operators) names.push_back(each.name);
  return rangesOf(runOn(*network.open("calibrated.tflite"), inputs, names));
}

TfLiteNetwork quantizeNetwork(const TfLiteNetwork& network, const Ranges& ranges, const Recipe& recipe) {
  return Int8Writer(network, ranges, recipe).result();
}

}  // namespace ql::test
