#include "core/formats/onnx/onnx_writer.h"

#include <onnx/onnx_pb.h>

#include "core/base/error.h"
#include "core/formats/onnx/message_file.h"
#include "core/formats/onnx/onnx_reader.h"
#include "core/graph/onnx_types.h"
#include "core/tensor/convert.h"

// Its own header brings in every adapter, and takes longer to compile than all of this folder.
namespace onnx::version_conversion {
ModelProto ConvertVersion(const ModelProto& model, int version);  // NOLINT(readability-identifier-naming)
}

namespace ql {
namespace {

/// Runtimes read shapes and scales before they open external data.
constexpr std::size_t kLargestInlineTensor = 1024;
constexpr std::size_t kExternalAlignment = 64;
/// A protocol buffer ends at 2 GiB.
constexpr std::int64_t kLargestInlineModel = std::int64_t{1900} << 20;

/// The oldest version of the format that has this opset, and in which a constant need not be an input.
std::int64_t irVersionFor(std::int64_t opset) {
  constexpr std::pair<std::int64_t, std::int64_t> kFirstOpsets[]{{25, 13}, {24, 12}, {23, 11},
                                                                 {21, 10}, {19, 9},  {15, 8}};
  for (const auto& [first, version] : kFirstOpsets) {
    if (opset >= first) return version;
  }
  return 7;
}

void setEntry(onnx::StringStringEntryProto& entry, const std::string& key, const std::string& value) {
  entry.set_key(key);
  entry.set_value(value);
}

class GraphWriter {
 public:
  /// With a `location`, large constants go to data().
  explicit GraphWriter(std::string location = {}) : location_(std::move(location)) {}

  onnx::ModelProto write(const Model& model) {
    onnx::ModelProto proto;
    proto.set_ir_version(irVersionFor(model.opsets.contains("") ? model.opsets.at("") : 0));
    for (const auto& [domain, version] : model.opsets) {
      onnx::OperatorSetIdProto& entry = *proto.add_opset_import();
      entry.set_domain(domain);
      entry.set_version(version);
    }
    write(*model.graph, *proto.mutable_graph());
    return proto;
  }

  std::string& data() { return data_; }

 private:
  void write(const Graph& graph, onnx::GraphProto& proto) {
    proto.set_name(graph.name.empty() ? "graph" : graph.name);
    for (const Value& value : graph.values) {
      if (!value.unusable.empty()) refuse("tensor '{}' cannot be written: {}", value.name, value.unusable);
      if (!value.constant) continue;
      onnx::TensorProto& tensor = *proto.add_initializer();
      tensor.set_name(value.name);
      write(value.constant, tensor);
      if (!location_.empty() && tensor.raw_data().size() > kLargestInlineTensor) moveOut(tensor);
    }
    for (const ValueId id : graph.inputs) write(graph.values[id], *proto.add_input());
    for (const ValueId id : graph.outputs) write(graph.values[id], *proto.add_output());
    for (const Node& node : graph.nodes) write(graph, node, *proto.add_node());
  }

  void write(const Graph& graph, const Node& node, onnx::NodeProto& proto) {
    proto.set_name(node.name);
    proto.set_op_type(node.op);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    for (const ValueId id : node.inputs) proto.add_input(id == kNone ? "" : graph.values[id].name);
    for (const ValueId id : node.outputs) proto.add_output(id == kNone ? "" : graph.values[id].name);
    for (const auto& [name, attribute] : node.attributes) {
      onnx::AttributeProto& written = *proto.add_attribute();
      written.set_name(name);
      written.set_type(std::visit([&](const auto& value) { return this->set(value, written); }, attribute));
    }
  }

  using Proto = onnx::AttributeProto;
  template <class T>
  Proto::AttributeType set(const T& value, Proto& proto) {
    if constexpr (std::is_same_v<T, std::int64_t>) {
      proto.set_i(value);
      return Proto::INT;
    } else if constexpr (std::is_same_v<T, double>) {
      proto.set_f(static_cast<float>(value));
      return Proto::FLOAT;
    } else if constexpr (std::is_same_v<T, std::string>) {
      proto.set_s(value);
      return Proto::STRING;
    } else if constexpr (std::is_same_v<T, Ints>) {
      proto.mutable_ints()->Add(value.begin(), value.end());
      return Proto::INTS;
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      for (const double each : value) proto.add_floats(static_cast<float>(each));
      return Proto::FLOATS;
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      for (const std::string& each : value) proto.add_strings(each);
      return Proto::STRINGS;
    } else if constexpr (std::is_same_v<T, Tensor>) {
      write(value, *proto.mutable_t());
      return Proto::TENSOR;
    } else {
      write(*value, *proto.mutable_g());
      return Proto::GRAPH;
    }
  }

  static void write(const Tensor& tensor, onnx::TensorProto& proto) {
    proto.set_data_type(static_cast<int>(onnxCodeOf(tensor.type())));
    proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
    proto.set_raw_data(pack(tensor));
  }

  static void write(const Value& value, onnx::ValueInfoProto& proto) {
    proto.set_name(value.name);
    if (!value.type) return;
    onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(onnxCodeOf(*value.type)));
    if (!value.shape) return;
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const Dimension& dimension : *value.shape) {
      onnx::TensorShapeProto::Dimension& written = *shape.add_dim();
      if (dimension.length >= 0) written.set_dim_value(dimension.length);
      if (dimension.length < 0 && !dimension.name.empty()) written.set_dim_param(dimension.name);
    }
  }

  void moveOut(onnx::TensorProto& tensor) {
    data_.resize((data_.size() + kExternalAlignment - 1) / kExternalAlignment * kExternalAlignment);
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    setEntry(*tensor.add_external_data(), "location", location_);
    setEntry(*tensor.add_external_data(), "offset", std::to_string(data_.size()));
    setEntry(*tensor.add_external_data(), "length", std::to_string(tensor.raw_data().size()));
    data_ += *std::unique_ptr<std::string>(tensor.release_raw_data());
  }

  std::string location_;
  std::string data_;
};

/// A Model keeps too little of a function's attributes to write them.
void copyFunctions(const Model& source, onnx::ModelProto& proto) {
  if (source.functions.empty()) return;
  onnx::ModelProto file;
  require(parseMessageFile(source.path, file), "{} changed since it was read", source.path);
  proto.mutable_functions()->Swap(file.mutable_functions());
  proto.set_ir_version(std::max(proto.ir_version(), file.ir_version()));
}

}  // namespace

ModelFiles encodeOnnxModel(const DerivedModel& derived, const Path& path) {
  std::int64_t bytes = 0;
  for (const Value& value : derived.model->graph->values)
    bytes += packedByteSize(value.constant.type(), value.constant.size());
  const bool isExternal = !derived.like->companionFiles.empty() || bytes > kLargestInlineModel;
  GraphWriter writer(isExternal ? fileNameOf(externalDataPathOf(path)) : "");
  onnx::ModelProto proto = writer.write(*derived.model);
  proto.set_producer_name("QuantLens");
  proto.set_producer_version(std::string(productVersion()));
  for (const auto& [key, value] : derived.like->metadata) setEntry(*proto.add_metadata_props(), key, value);
  copyFunctions(*derived.source, proto);
  ModelFiles files;
  if (!writer.data().empty()) files.emplace_back(externalDataPathOf(path), std::move(writer.data()));
  files.emplace_back(path, proto.SerializeAsString());
  return files;
}

std::shared_ptr<const Model> withOnnxOpset(const std::shared_ptr<const Model>& model, std::int64_t opset) {
  if (!model->opsets.contains("") || model->opsets.at("") >= opset) return model;
  onnx::ModelProto proto = GraphWriter().write(*model);
  try {
    proto = onnx::version_conversion::ConvertVersion(proto, static_cast<int>(opset));
  } catch (const std::runtime_error& error) {
    refuse("it cannot be converted from opset {} to {}: {}", model->opsets.at(""), opset, error.what());
  }
  const Model converted = takeOnnxModel(proto, model->path);
  Model raised = *model;
  raised.graph = converted.graph;
  raised.opsets = converted.opsets;
  return std::make_shared<const Model>(std::move(raised));
}

}  // namespace ql
