#include "core/kernels/moving/movement.h"
#include "tests/support/tflite_network.h"

namespace ql::test {
namespace {

template <class T>
T attributeOr(const Operation& operation, const std::string& name, const T& fallback) {
  const auto found = operation.attributes.find(name);
  return found == operation.attributes.end() ? fallback : std::get<T>(found->second);
}

class TfLiteConverter {
 public:
  explicit TfLiteConverter(Network network) : network_(std::move(network)) {
    Names names{"x"};
    for (const Operation& operation : network_.operations) names.push_back(operation.name);
    const Tensor zeros = Tensor::zeros(DType::Float32, network_.input);
    for (const auto& [name, seen] : runOn(*network_.open("float.onnx"), {zeros}, names))
      shapes_[name] = withChannelsLast(seen)[0].shape();
    result_.tensors["x"] = {shapes_.at("x")};
    for (const FusedOperation& layer : fuse(network_)) write(layer);
  }

  const TfLiteNetwork& result() const { return result_; }

 private:
  void write(const FusedOperation& layer) {
    TfLiteOperator written = translated(layer);
    const bool fuses = written.hasWeights() || written.op == "ADD" || written.op == "MUL";
    if (layer.clamp && fuses) written.options["fused_activation_function"] = activationOf(*layer.clamp);
    const bool apart = layer.clamp && !fuses;
    written.name = apart ? layer.head : layer.name;
    add(std::move(written), shapes_.at(layer.name));
    if (apart) add({activationOf(*layer.clamp), layer.name, {layer.head}}, shapes_.at(layer.name));
  }

  TfLiteOperator translated(const FusedOperation& layer) {
    const std::string& op = layer.op;
    const std::string& x = layer.inputs[0];
    if (op == "Conv") return convolution(layer);
    if (op == "ConvTranspose") {
      require(!layer.attributes.contains("pads"), "a padded ConvTranspose has no translation");
      return {.op = "TRANSPOSE_CONV",
              .inputs = {integers(layer.name + "/shape", shapes_.at(layer.name)),
                         operand(layer.inputs[1], {1, 2, 3, 0}), x, operand(layer.inputs[2])},
              .optionsType = "TransposeConv",
              .options = window(layer)};
    }
    if (op == "Gemm" || op == "Dense") {
      const bool outputsFirst = attributeOr<std::int64_t>(layer, "transB", 0) != 0;
      return {.op = "FULLY_CONNECTED",
              .inputs = {x, operand(layer.inputs[1], outputsFirst ? Ints{} : Ints{1, 0}),
                         operand(layer.inputs[2])},
              .optionsType = "FullyConnected",
              .options = {{"keep_num_dims", op == "Dense" ? "true" : "false"}}};
    }
    if (op == "MaxPool" || op == "AveragePool") {
      TfLiteOperator pool{
          op == "MaxPool" ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", "", {x}, "Pool2D", window(layer)};
      setPair(pool.options, "filter_height", "filter_width", attributeOr<Ints>(layer, "kernel_shape", {}));
      return pool;
    }
    if (op == "GlobalAveragePool")
      return {"MEAN", "", {x, integers(layer.name + "/axes", {1, 2})}, "Reducer", {{"keep_dims", "true"}}};
    if (op == "Flatten") {
      const Shape& shape = shapes_.at(x);
      require(elementCount(shape) == shape.back(), "a Flatten of more than channels has no translation");
      return {"RESHAPE", "", {x, integers(layer.name + "/shape", shapes_.at(layer.name))}};
    }
    if (op == "Relu" || op == "Clip") return {activationOf(layer), "", {x}};
    Names inputs;
    for (const std::string& input : layer.inputs) inputs.push_back(operand(input));
    if (op == "Concat") {
      require(attributeOr<std::int64_t>(layer, "axis", 0) == 1, "only channels can be joined");
      const std::string axis = shapes_.at(x).size() == 4 ? "3" : "1";
      return {"CONCATENATION", "", inputs, "Concatenation", {{"axis", axis}}};
    }
    if (op == "Add" || op == "Mul") return {op == "Add" ? "ADD" : "MUL", "", inputs, op};
    if (op == "Sigmoid" || op == "Tanh") return {op == "Tanh" ? "TANH" : "LOGISTIC", "", inputs};
    require(op == "Softmax" && shapes_.at(x).size() < 4, "this {} has no translation", op);
    return {"SOFTMAX", "", inputs, "Softmax", {{"beta", "1"}}};
  }

  TfLiteOperator convolution(const FusedOperation& layer) {
    const Shape kernel = network_.constants.at(layer.inputs[1]).shape();
    const bool depthwise = attributeOr<std::int64_t>(layer, "group", 1) > 1;
    require(kernel.size() == 4 && !layer.attributes.contains("dilations") && (!depthwise || kernel[1] == 1),
            "this Conv has no translation");
    TfLiteOperator written{
        .op = depthwise ? "DEPTHWISE_CONV_2D" : "CONV_2D",
        .inputs = {layer.inputs[0], operand(layer.inputs[1], depthwise ? Ints{1, 2, 3, 0} : Ints{0, 2, 3, 1}),
                   operand(layer.inputs[2])},
        .optionsType = depthwise ? "DepthwiseConv2D" : "Conv2D",
        .options = window(layer)};
    Shape shape = shapes_.at(layer.inputs[0]);
    if (depthwise) written.options["depth_multiplier"] = std::to_string(kernel[0] / shape[3]);

    const Ints pads = attributeOr(layer, "pads", Ints(4));
    const Ints centred{(kernel[2] - 1) / 2, (kernel[3] - 1) / 2, kernel[2] / 2, kernel[3] / 2};
    if (pads == centred && attributeOr(layer, "strides", Ints{1, 1}) == Ints{1, 1}) {
      written.options["padding"] = "SAME";
    } else if (pads != Ints(4)) {
      // With a stride, SAME would put the padding elsewhere.
      const std::string amounts =
          integers(layer.name + "/pads", {0, 0, pads[0], pads[2], pads[1], pads[3], 0, 0}, {4, 2});
      shape[1] += pads[0] + pads[2];
      shape[2] += pads[1] + pads[3];
      written.inputs[0] = layer.name + "/padded";
      add({"PAD", written.inputs[0], {layer.inputs[0], amounts}}, shape);
    }
    return written;
  }

  using Options = std::map<std::string, std::string>;

  static void setPair(Options& options, const std::string& height, const std::string& width,
                      const Ints& pair) {
    options[height] = std::to_string(pair.at(0));
    options[width] = std::to_string(pair.at(1));
  }

  static Options window(const Operation& layer) {
    Options options{{"padding", "VALID"}};
    setPair(options, "stride_h", "stride_w", attributeOr(layer, "strides", Ints{1, 1}));
    return options;
  }

  std::string activationOf(const Operation& clamp) const {
    if (clamp.op == "Relu") return "RELU";
    const auto bound = [&](int input) { return network_.constants.at(clamp.inputs.at(input)).item(); };
    require(bound(1) == 0 && bound(2) == 6, "only a Clip from 0 to 6 has a translation");
    return "RELU6";
  }

  /// Brings the tensor along if it is a constant, with its axes in that order.
  std::string operand(const std::string& name, const Ints& order = {}) {
    if (const auto found = network_.constants.find(name); found != network_.constants.end()) {
      const Tensor values = order.empty() ? found->second : transpose(found->second, order);
      result_.tensors[name] = {values.shape(), values.type(), values};
    }
    return name;
  }

  std::string integers(const std::string& name, const Ints& numbers, const Shape& shape = {}) {
    Tensor values = Tensor::list(std::vector<std::int32_t>(numbers.begin(), numbers.end()));
    if (!shape.empty()) values = values.reshaped(shape);
    result_.tensors[name] = {values.shape(), values.type(), values};
    return name;
  }

  void add(TfLiteOperator written, const Shape& shape) {
    result_.tensors[written.name] = {shape};
    result_.operators.push_back(std::move(written));
  }

  Network network_;
  std::map<std::string, Shape> shapes_;
  TfLiteNetwork result_;
};

}  // namespace

TfLiteNetwork toTfLite(Network network) { return TfLiteConverter(std::move(network)).result(); }

Tensors withChannelsLast(Tensors tensors) {
  for (Tensor& tensor : tensors) {
    if (tensor.rank() == 4) tensor = transpose(tensor, {0, 2, 3, 1});
  }
  return tensors;
}

}  // namespace ql::test
