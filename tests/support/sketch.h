#pragma once

#include "core/analysis/model/open_model.h"
#include "core/graph/graph_builder.h"

namespace ql::test {

/// A small model, written down node by node. What nothing defines is an input; what nothing reads, an output.
class Sketch {
 public:
  explicit Sketch(Format format = Format::Onnx, std::int64_t opset = 17);

  using Names = std::vector<std::string>;
  Sketch& node(const std::string& op, const std::string& name, const Names& inputs, const Names& outputs,
               std::map<std::string, Attribute> attributes = {});
  /// For the node added last.
  Sketch& metadata(const std::string& key, const std::string& text);
  Sketch& constant(const std::string& name, Tensor tensor = Tensor::scalar(1.0F));
  Sketch& declare(const std::string& name, DType type, const Shape& shape);
  /// With the type's whole range, as TensorFlow Lite attaches it to a tensor.
  Sketch& quantized(const std::string& name, DType type, const Shape& shape, const std::vector<float>& scales,
                    std::int64_t zeroPoint = 0);
  /// ONNX's QuantizeLinear and DequantizeLinear, from `name` to `name`_dq.
  Sketch& qdq(const std::string& name, std::int8_t zeroPoint = 0);
  /// int8 codes and their DequantizeLinear, which gives `name`. Per channel along axis 0 if asked.
  Sketch& quantizedWeights(const std::string& name, const Shape& shape, bool perChannel = false);

  std::shared_ptr<const Model> model();
  ModelPtr open() { return openModel(model()); }

 private:
  Model model_;
  GraphBuilder builder_;
  std::vector<Node> nodes_;
};

}  // namespace ql::test
