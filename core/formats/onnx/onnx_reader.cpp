#include "core/formats/onnx/onnx_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/onnx/function_calls.h"
#include "core/formats/onnx/message_file.h"
#include "core/formats/onnx/tensor_reader.h"
#include "core/graph/graph_builder.h"
#include "core/graph/onnx_types.h"

namespace ql {
namespace {

using google::protobuf::RepeatedPtrField;
using google::protobuf::UnknownField;

/// Fields that are newer than Debian's schema, and so are read by number.
constexpr int kNodeOverloadField = 8;
constexpr int kNodeMetadataField = 9;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

/// Its bytes, whether or not the library that we were built with knows the field.
std::vector<std::string> newerField(const google::protobuf::Message& message, int number) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<std::string> entries;
  if (const auto* known = message.GetDescriptor()->FindFieldByNumber(number)) {
    if (!known->is_repeated()) return {reflection.GetString(message, known)};
    entries.resize(reflection.FieldSize(message, known));
    for (int index = 0; index < entries.size(); ++index)
      entries[index] = reflection.GetRepeatedMessage(message, known, index).SerializeAsString();
    return entries;
  }
  const google::protobuf::UnknownFieldSet& fields = reflection.GetUnknownFields(message);
  for (int index = 0; index < fields.field_count(); ++index) {
    const UnknownField& field = fields.field(index);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
      entries.emplace_back(field.length_delimited());
  }
  return entries;
}

std::string domainOf(const std::string& spelled) { return spelled == "ai.onnx" ? "" : spelled; }

std::map<std::string, std::int64_t> opsetsOf(const RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  std::map<std::string, std::int64_t> opsets;
  for (const onnx::OperatorSetIdProto& entry : imports) {
    std::int64_t& version = opsets[domainOf(entry.domain())];
    version = std::max(version, entry.version());
  }
  return opsets;
}

void declare(Value& value, const onnx::TypeProto& type) {
  if (value.constant || !type.has_tensor_type()) return;
  value.type = typeOfOnnxCode(type.tensor_type().elem_type());
  if (!type.tensor_type().has_shape()) return;
  const auto& dimensions = type.tensor_type().shape().dim();
  require(dimensions.size() <= limits::kRank, "tensor '{}' has rank {}, past the limit of {}", value.name,
          dimensions.size(), limits::kRank);
  value.shape.emplace();
  for (const auto& dimension : dimensions)
    value.shape->push_back({dimension.has_dim_value() ? dimension.dim_value() : -1, dimension.dim_param()});
}

/// Some exporters declare no type for a subgraph's input, which is no reason to turn it down.
std::string whyUnusable(const onnx::TypeProto& type) {
  if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  if (!type.has_tensor_type()) return tr("sequences, maps, optional and sparse inputs are not supported");
  const int code = type.tensor_type().elem_type();
  return code == 0 || typeOfOnnxCode(code) ? "" : tr("strings and complex numbers are not supported");
}

class GraphReader {
 public:
  explicit GraphReader(OnnxTensorReader& tensors) : tensors_(tensors) {}

  std::shared_ptr<const Graph> read(onnx::GraphProto& proto, int depth) {
    require(depth <= limits::kNesting, "subgraphs and functions are nested past the limit of {}",
            limits::kNesting);
    require(proto.node_size() <= limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
    GraphBuilder builder(proto.name());
    builder.reserve(proto.node_size(), proto.node_size() + proto.initializer_size() + proto.input_size());
    for (auto& initializer : *proto.mutable_initializer())
      addConstant(builder, initializer.name(), initializer);
    for (auto& sparse : *proto.mutable_sparse_initializer())
      addConstant(builder, sparse.values().name(), sparse);
    for (const onnx::ValueInfoProto& input : proto.input()) {
      const ValueId id = builder.valueNamed(input.name());
      if (builder.value(id).constant || !builder.value(id).unusable.empty()) continue;
      builder.value(id).unusable = whyUnusable(input.type());
      builder.addInput(id);
    }
    for (onnx::NodeProto& node : *proto.mutable_node()) addNode(builder, node, depth);
    for (const onnx::ValueInfoProto& output : proto.output())
      builder.addOutput(builder.valueNamed(output.name()));
    for (const auto* infos : {&proto.value_info(), &proto.output(), &proto.input()}) {
      for (const onnx::ValueInfoProto& info : *infos) {
        // Tools leave behind descriptions of tensors that they removed.
        const ValueId id = builder.findValue(info.name());
        if (id != kNone) declare(builder.value(id), info.type());
      }
    }
    return builder.finish(depth == 0 ? GraphBuilder::Undefined::IsAnError
                                     : GraphBuilder::Undefined::IsCaptured);
  }

  ModelFunction read(onnx::FunctionProto& proto) {
    GraphBuilder builder(proto.name());
    for (const std::string& input : proto.input()) builder.addInput(builder.valueNamed(input));
    for (onnx::NodeProto& node : *proto.mutable_node()) addNode(builder, node, 1);
    for (const std::string& output : proto.output()) builder.addOutput(builder.valueNamed(output));
    ModelFunction function{.body = builder.finish(), .opsets = opsetsOf(proto.opset_import())};
    for (const std::string& bytes : newerField(proto, kFunctionDefaultsField)) {
      onnx::AttributeProto attribute;
      require(attribute.ParseFromString(bytes), "an attribute's default is damaged");
      function.defaults[attribute.name()] = readAttribute(attribute, 1);
    }
    return function;
  }

 private:
  /// Keeps its own copy of the name, because reading empties the proto.
  template <class Proto>
  void addConstant(GraphBuilder& builder, const std::string& protoName, Proto& proto) {
    const ValueId id = builder.valueNamed(protoName);
    const std::string name = builder.value(id).name;
    inContext(tr("tensor '{}'", name), [&] {
      try {
        builder.addConstant(name, tensors_.take(proto));
      } catch (const Unsupported& reason) {
        builder.value(id).unusable = reason.what();
      }
    });
  }

  void addNode(GraphBuilder& builder, onnx::NodeProto& proto, int depth) {
    throwIfCancelled();
    Node node{.name = proto.name(), .op = proto.op_type(), .domain = domainOf(proto.domain())};
    const auto idOf = [&](const std::string& name) {
      return name.empty() ? kNone : builder.valueNamed(name);
    };
    for (const std::string& input : proto.input()) node.inputs.push_back(idOf(input));
    for (const std::string& output : proto.output()) node.outputs.push_back(idOf(output));
    FunctionDetails details{.overload = join(newerField(proto, kNodeOverloadField), "")};
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
      if (!attribute.ref_attr_name().empty()) {
        details.attributeReferences[attribute.name()] = attribute.ref_attr_name();
      } else if (attribute.has_g() && depth > 0) {
        // Naming every enclosing node would bury the cause.
        node.attributes[attribute.name()] = readAttribute(attribute, depth);
      } else {
        const std::string place = node.name.empty() && proto.output_size() > 0 ? proto.output(0) : node.name;
        node.attributes[attribute.name()] =
            inContext(tr("node '{}' ({})", place, node.op), [&] { return readAttribute(attribute, depth); });
      }
    }
    if (!details.overload.empty() || !details.attributeReferences.empty())
      node.functionDetails = std::move(details);
    for (const std::string& bytes : newerField(proto, kNodeMetadataField)) {
      onnx::StringStringEntryProto entry;
      if (entry.ParseFromString(bytes)) node.metadata[entry.key()] = entry.value();
    }
    builder.addNode(std::move(node));
  }

  /// What we cannot hold becomes a few words, which no operator accepts in its place.
  Attribute readAttribute(onnx::AttributeProto& proto, int depth) {
    using Proto = onnx::AttributeProto;
    if (proto.has_g()) return read(*proto.mutable_g(), depth + 1);
    if (proto.has_t() && typeOfOnnxCode(proto.t().data_type())) return tensors_.take(*proto.mutable_t());
    if (proto.has_sparse_tensor() && typeOfOnnxCode(proto.sparse_tensor().values().data_type()))
      return tensors_.take(*proto.mutable_sparse_tensor());
    // clang-format off
    switch (proto.type()) {
      case Proto::INT: return proto.i();
      case Proto::FLOAT: return static_cast<double>(proto.f());
      case Proto::STRING: return proto.s();
      case Proto::INTS: return Ints(proto.ints().begin(), proto.ints().end());
      case Proto::FLOATS: return std::vector<double>(proto.floats().begin(), proto.floats().end());
      case Proto::STRINGS: return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      default: return tr("a value of kind {}", Proto::AttributeType_Name(proto.type()));
    }
    // clang-format on
  }

  OnnxTensorReader& tensors_;
};

}  // namespace

bool isOnnxModel(const Path& path) {
  constexpr std::uint32_t kNumber = 0;
  constexpr std::uint32_t kBytes = 2;
  const std::string start = readFileStart(path, 4096);
  google::protobuf::io::CodedInputStream fields(reinterpret_cast<const std::uint8_t*>(start.data()),
                                                static_cast<int>(start.size()));
  std::uint64_t irVersion = 0;
  bool hasMore = false;
  // A GraphDef and a TensorProto fail on the kind of a field, and a SavedModel on its version of 1.
  while (const std::uint32_t tag = fields.ReadTag()) {
    const std::uint32_t field = tag >> 3;
    const bool isVersion = field == onnx::ModelProto::kIrVersionFieldNumber;
    const bool isNumber = isVersion || field == onnx::ModelProto::kModelVersionFieldNumber;
    if ((tag & 7) != (isNumber ? kNumber : kBytes)) break;
    hasMore = hasMore || !isVersion;
    std::uint64_t value = 0;
    if (!fields.ReadVarint64(&value)) break;
    if (isVersion) irVersion = value;
    if (!isNumber && (value > start.size() || !fields.Skip(static_cast<int>(value)))) break;
  }
  return hasMore && irVersion >= 2 && irVersion < 100;
}

Model readOnnxModel(const Path& path) {
  onnx::ModelProto proto;
  // The list of opsets follows the graph, so a file that was cut between two fields lacks it.
  const bool whole = parseModelFile(path, proto) && proto.has_graph() &&
                     (proto.opset_import_size() > 0 || proto.ir_version() < 3);
  require(whole, "this ONNX model is damaged or half downloaded");
  return takeOnnxModel(proto, path);
}

Model takeOnnxModel(onnx::ModelProto& proto, const Path& path) {
  Model model{.producer = proto.producer_name(), .opsets = opsetsOf(proto.opset_import())};
  if (!model.producer.empty() && !proto.producer_version().empty())
    model.producer += " " + proto.producer_version();
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  model.metadata["IR version"] = std::to_string(proto.ir_version());
  OnnxTensorReader tensors(folderOf(path));
  GraphReader reader(tensors);
  model.graph = reader.read(*proto.mutable_graph(), 0);
  for (onnx::FunctionProto& function : *proto.mutable_functions()) {
    const std::string overload = join(newerField(function, kFunctionOverloadField), "");
    model.functions[{domainOf(function.domain()), function.name(), overload}] =
        inContext(tr("function '{}'", function.name()), [&] { return reader.read(function); });
  }
  checkFunctionCalls(model);
  model.fileBytes = sizeOfFile(path);
  tensors.externalFiles().recordIn(model);
  return model;
}

}  // namespace ql
