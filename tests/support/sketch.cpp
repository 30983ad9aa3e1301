#include "tests/support/sketch.h"

#include <set>

namespace ql::test {

Sketch::Sketch(Format format, std::int64_t opset) : model_{.path = "sketch", .format = format} {
  if (format == Format::Onnx) model_.opsets[""] = opset;
}

Sketch& Sketch::node(const std::string& op, const std::string& name, const Names& inputs,
                     const Names& outputs, std::map<std::string, Attribute> attributes) {
  Node node{.name = name, .op = op, .attributes = std::move(attributes)};
  for (const std::string& input : inputs)
    node.inputs.push_back(input.empty() ? kNone : builder_.valueNamed(input));
  for (const std::string& output : outputs) node.outputs.push_back(builder_.valueNamed(output));
  nodes_.push_back(std::move(node));
  return *this;
}

Sketch& Sketch::metadata(const std::string& key, const std::string& text) {
  nodes_.back().metadata[key] = text;
  return *this;
}

Sketch& Sketch::constant(const std::string& name, Tensor tensor) {
  builder_.addConstant(name, std::move(tensor));
  return *this;
}

Sketch& Sketch::declare(const std::string& name, DType type, const Shape& shape) {
  Value& value = builder_.value(builder_.valueNamed(name));
  value.type = type;
  value.shape = declaredShapeOf(shape);
  return *this;
}

Sketch& Sketch::quantized(const std::string& name, DType type, const Shape& shape,
                          const std::vector<float>& scales, std::int64_t zeroPoint) {
  declare(name, type, shape);
  builder_.value(builder_.valueNamed(name)).quantization =
      Quantization{Grid::of(type), Tensor::list(scales), Tensor::scalar(zeroPoint)};
  return *this;
}

Sketch& Sketch::qdq(const std::string& name, std::int8_t zeroPoint) {
  constant(name + "_s", Tensor::scalar(0.1F)).constant(name + "_z", Tensor::scalar(zeroPoint));
  node("QuantizeLinear", name + "_Q", {name, name + "_s", name + "_z"}, {name + "_q"});
  return node("DequantizeLinear", name + "_DQ", {name + "_q", name + "_s", name + "_z"}, {name + "_dq"});
}

Sketch& Sketch::quantizedWeights(const std::string& name, const Shape& shape, bool perChannel) {
  const Shape scales = perChannel ? Shape{shape[0]} : Shape{};
  constant(name + "_q", Tensor::filled(DType::Int8, shape, 3));
  constant(name + "_s", Tensor::filled(DType::Float32, scales, 0.01));
  constant(name + "_z", Tensor::zeros(DType::Int8, scales));
  return node("DequantizeLinear", name + "_DQ", {name + "_q", name + "_s", name + "_z"}, {name},
              {{"axis", std::int64_t{perChannel ? 0 : 1}}});
}

std::shared_ptr<const Model> Sketch::model() {
  std::set<ValueId> read;
  std::set<ValueId> written;
  for (const Node& node : nodes_) {
    read.insert(node.inputs.begin(), node.inputs.end());
    written.insert(node.outputs.begin(), node.outputs.end());
    builder_.addNode(node);
  }
  for (const ValueId value : read) {
    if (value != kNone && !written.contains(value) && !builder_.value(value).constant)
      builder_.addInput(value);
  }
  for (const ValueId value : written) {
    if (!read.contains(value)) builder_.addOutput(value);
  }
  model_.graph = builder_.finish();
  return std::make_shared<const Model>(model_);
}

}  // namespace ql::test
