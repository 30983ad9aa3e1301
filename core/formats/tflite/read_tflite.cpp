#include "core/formats/tflite/read_tflite.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/tflite/block_scales.h"
#include "core/formats/tflite/options.h"
#include "core/graph/graph_builder.h"
#include "core/graph/tflite_variables.h"
#include "core/tensor/convert.h"

namespace ql {
namespace tflite {
namespace {

/// Roughly what a Value takes.
constexpr std::int64_t kBytesPerTensor = 256;

std::optional<DType> typeOf(file::TensorType type) {
  using enum file::TensorType;
  static const std::map<file::TensorType, DType> types{{FLOAT32, DType::Float32},
                                                       {FLOAT16, DType::Float16},
                                                       {BFLOAT16, DType::BFloat16},
                                                       {FLOAT64, DType::Float64},
                                                       {INT4, DType::Int4},
                                                       {INT8, DType::Int8},
                                                       {UINT8, DType::UInt8},
                                                       {INT16, DType::Int16},
                                                       {UINT16, DType::UInt16},
                                                       {INT32, DType::Int32},
                                                       {UINT32, DType::UInt32},
                                                       {INT64, DType::Int64},
                                                       {UINT64, DType::UInt64},
                                                       {BOOL, DType::Bool},
                                                       {INT2, DType::Int2},
                                                       {UINT4, DType::UInt4},
                                                       {FLOAT8_E4M3FN, DType::Float8E4M3FN},
                                                       {FLOAT8_E5M2, DType::Float8E5M2}};
  const auto entry = types.find(type);
  return entry != types.end() ? std::optional(entry->second) : std::nullopt;
}

/// A subgraph counts anew for each operator that calls it, as it is lowered anew.
struct Nesting {
  void countNodes(std::int64_t more) {
    nodes += more;
    require(nodes <= limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
  }

  struct Subgraph {
    std::shared_ptr<const Graph> graph;
    std::int64_t nodes = 0;  ///< With those of the subgraphs that it calls.
  };
  int depth = 0;
  std::int64_t nodes = 0;
  std::map<std::pair<std::int64_t, int>, Subgraph> known;  ///< By index and depth.
};

/// A tensor's index in the file is its ValueId.
class SubgraphReader {
 public:
  SubgraphReader(VerifiedFile& source, const file::Subgraph& subgraph, Nesting& nesting)
      : source_(source),
        nesting_(nesting),
        subgraph_(subgraph),
        builder_(source.text(subgraph.name())),
        tensorCount_(sizeOf(subgraph.tensors())) {}

  std::shared_ptr<const Graph> read() {
    nesting_.countNodes(sizeOf(subgraph_.operators()));
    source_.countCopy(tensorCount_ * kBytesPerTensor);
    nameTensors();
    std::unordered_set<ValueId> computed;
    for (const ValueId id : tensorsAt(subgraph_.inputs(), false)) {
      builder_.addInput(id);
      computed.insert(id);
    }
    for (const ValueId id : tensorsAt(subgraph_.outputs(), false)) builder_.addOutput(id);
    for (std::uint32_t index = 0; index < sizeOf(subgraph_.operators()); ++index) {
      throwIfCancelled();
      Node node = inContext(tr("operator {}", index),
                            [&] { return readOperator(*subgraph_.operators()->Get(index)); });
      computed.insert(node.outputs.begin(), node.outputs.end());
      noteOperands(node);
      builder_.addNode(std::move(node));
    }
    for (const ValueId id : tensorIds()) {
      throwIfCancelled();
      Value& value = builder_.value(id);
      inContext(tr("tensor '{}'", value.name),
                [&] { readTensor(*subgraph_.tensors()->Get(id.index()), computed.contains(id), value); });
    }
    for (const ValueId id : tensorIds()) {
      Value& value = builder_.value(id);
      inContext(tr("tensor '{}'", value.name),
                [&] { readDetails(*subgraph_.tensors()->Get(id.index()), value); });
      // A compiler gives its own operator tensors that nothing fills, as Vela does.
      const bool isScratch = readByCustom_.contains(id) && !readByBuiltin_.contains(id);
      if (isScratch && !computed.contains(id) && !value.constant && value.unusable.empty())
        value.unusable = tr("this is a custom operator's working memory");
    }
    return builder_.finish();
  }

 private:
  IdRange<ValueId> tensorIds() const { return {ValueId(0), ValueId(tensorCount_)}; }

  /// Only the file's order of operators says what a variable holds, so that is made an edge of the graph.
  void noteOperands(Node& node) {
    (node.domain.empty() ? readByBuiltin_ : readByCustom_).insert(node.inputs.begin(), node.inputs.end());
    if (!node.domain.empty()) return;
    if (node.op == "VAR_HANDLE" && node.outputs.size() == 1) {
      variableOf_[node.outputs[0]] = tfLiteVariableOf(node);
    }
    if (node.inputs.empty() || !variableOf_.contains(node.inputs[0])) return;
    const std::string& variable = variableOf_[node.inputs[0]];
    if (node.op == "ASSIGN_VARIABLE" && node.inputs.size() == 2) lastAssigned_[variable] = node.inputs[1];
    if (node.op == "READ_VARIABLE" && lastAssigned_.contains(variable))
      node.implicitInputs = {lastAssigned_[variable]};
  }

  /// The first tensor of a name keeps it. Later ones, and those without, are told apart by their index.
  void nameTensors() {
    ById<ValueId, std::string> names;
    names.reserve(tensorCount_);
    for (const ValueId id : tensorIds())
      names.push_back(source_.text(subgraph_.tensors()->Get(id.index())->name()));
    const std::unordered_set<std::string> inFile(names.begin(), names.end());
    for (const ValueId id : names.ids()) {
      std::string name = names[id];
      if (!name.empty() && builder_.valueNamed(name) == id) continue;
      if (name.empty()) name = "tensor";
      do {
        name += fmt::format("#{}", id.index());
      } while (inFile.contains(name));
      builder_.valueNamed(name);
    }
  }

  void readTensor(const file::Tensor& tensor, bool isComputed, Value& value) {
    const Shape shape = source_.integers(tensor.shape());
    const std::int64_t count = elementCount(shape);
    const Ints signature = source_.integers(tensor.shape_signature());
    value.shape = declaredShapeOf(shape);
    for (std::size_t axis = 0; axis < shape.size() && signature.size() == shape.size(); ++axis) {
      if (signature[axis] < 0) (*value.shape)[axis].length = -1;
    }
    // The interpreter, too, holds the handle of a variable as a number.
    value.type = variableOf_.contains(builder_.findValue(value.name)) ? DType::Int32 : typeOf(tensor.type());
    if (!value.type) {
      const std::string_view name = file::EnumNameTensorType(tensor.type());
      value.unusable = tr("type {} is not supported",
                          name.empty() ? std::to_string(static_cast<int>(tensor.type())) : std::string(name));
      return;
    }
    if (tensor.quantization() != nullptr) readQuantization(*tensor.quantization(), shape, value);
    Bytes data = source_.buffer(tensor.buffer());
    if (data.size == 0 && tensor.external_buffer() != 0)
      data = source_.externalBuffer(tensor.external_buffer());
    if (tensor.sparsity() != nullptr) {
      value.unusable = tr("sparse tensors are not supported");
    } else if (data.size > 0) {
      // The interpreter, too, accepts a buffer that is longer than its tensor.
      value.constant =
          copied(*value.type, shape, data.part(0, std::min(data.size, packedByteSize(*value.type, count))));
    } else if (!isComputed && (tensor.is_variable() || count == 0)) {
      // A variable is the state of a recurrent operator. Each sample starts afresh, from zero.
      source_.countCopy(packedByteSize(*value.type, count));
      value.constant =
          Tensor::filled(*value.type, shape, value.quantization ? value.quantization->zeroPointAt(0) : 0);
    }
  }

  /// Needs all constants to be read.
  void readDetails(const file::Tensor& tensor, Value& value) {
    const file::Quantization* given = tensor.quantization();
    if (given == nullptr || given->details_type() == file::Details::NONE || !value.type) return;
    const auto constantAt = [&](std::int32_t index) {
      require(index >= 0 && index < tensorCount_, "tensor {} does not exist", index);
      const Tensor& constant = builder_.value(ValueId(index)).constant;
      if (!constant) refuse("this kind of quantization is not supported");
      source_.countCopy(constant.byteSize());
      return constant;
    };
    try {
      if (!holdsCodes(*value.type)) refuse("this kind of quantization is not supported");
      value.quantization =
          readDetailedQuantization(*given, gridOf(*value.type), source_.integers(tensor.shape()), constantAt);
    } catch (const Unsupported& error) {
      value.unusable = error.what();
    }
  }

  static bool holdsCodes(DType type) { return isInteger(type) || (isFloat(type) && infoOf(type).bits == 8); }

  static Grid gridOf(DType type) {
    Grid grid = Grid::of(type);
    grid.tie = Tie::AwayFromZero;
    return grid;
  }

  void readQuantization(const file::Quantization& given, const Shape& shape, Value& value) {
    const std::int64_t scales = sizeOf(given.scale());
    // Older converters also put parameters on float tensors, and a scale of 0 on plain integers.
    if (scales == 0 || !holdsCodes(*value.type) || (scales == 1 && given.scale()->Get(0) == 0)) return;
    const std::int64_t zeroPoints = sizeOf(given.zero_point());
    require(zeroPoints <= 1 || zeroPoints == scales, "there are {} scales, but {} zero points", scales,
            zeroPoints);
    Quantization quantization{.grid = gridOf(*value.type)};
    if (scales > 1) {
      // Older converters gave a bias the axis of its weights.
      const int axis = shape.size() == 1 ? 0 : resolveAxis(given.quantized_dimension(), shape.size());
      require(shape[axis] == scales, "{} scales do not fit axis {} of shape {}", scales, axis,
              formatShape(shape));
      quantization.grid.axis = axis;
    }
    const auto shapeFor = [](std::int64_t length) { return length == 1 ? Shape{} : Shape{length}; };
    quantization.scale = copied(DType::Float32, shapeFor(scales), source_.bytesOf(given.scale()));
    if (zeroPoints > 0) {
      const Tensor zeros = copied(DType::Int64, shapeFor(zeroPoints), source_.bytesOf(given.zero_point()));
      source_.countCopy(zeros.byteSize());
      quantization.zeroPoint = cast(zeros, DType::Int32);
    }
    value.quantization = std::move(quantization);
  }

  Tensor copied(DType type, const Shape& shape, const Bytes& bytes) {
    Tensor tensor = unpack(type, shape, bytes);
    if (tensor.bytes() != bytes.data.get()) source_.countCopy(tensor.byteSize());
    return tensor;
  }

  std::vector<ValueId> tensorsAt(const flatbuffers::Vector<std::int32_t>* indices, bool optional) {
    std::vector<ValueId> ids;
    for (const std::int64_t index : source_.integers(indices)) {
      require(index >= (optional ? kNone : 0) && index < tensorCount_, "tensor {} does not exist", index);
      ids.emplace_back(index);
    }
    return ids;
  }

  std::shared_ptr<const Graph> readSubgraph(std::int64_t index) {
    require(index >= 0 && index < sizeOf(source_.model().subgraphs()), "subgraph {} does not exist", index);
    require(++nesting_.depth <= limits::kNesting, "subgraphs are nested past the limit of {}",
            limits::kNesting);
    Nesting::Subgraph& known = nesting_.known[{index, nesting_.depth}];
    if (known.graph) {
      nesting_.countNodes(known.nodes);
    } else {
      const std::int64_t before = nesting_.nodes;
      known.graph = SubgraphReader(source_, *source_.model().subgraphs()->Get(index), nesting_).read();
      known.nodes = nesting_.nodes - before;
    }
    --nesting_.depth;
    return known.graph;
  }

  Node readOperator(const file::Operator& op) {
    require(op.opcode_index() < sizeOf(source_.model().operator_codes()), "operator code {} does not exist",
            op.opcode_index());
    const file::OperatorCode& code = *source_.model().operator_codes()->Get(op.opcode_index());
    // The old field is one byte wide. Files set the old one, the new one or both.
    const auto builtin = std::max(code.builtin_code(), static_cast<file::Builtin>(code.old_builtin_code()));
    Node node{.op = file::EnumNameBuiltin(builtin),
              .inputs = tensorsAt(op.inputs(), true),
              .outputs = tensorsAt(op.outputs(), true)};
    if (node.op.empty()) node.op = fmt::format("BUILTIN_{}", static_cast<int>(builtin));
    if (builtin == file::Builtin::CUSTOM) {
      node.domain = "custom";
      if (code.custom_code() != nullptr) node.op = source_.text(code.custom_code());
    }
    node.metadata["version"] = std::to_string(code.version());
    readOptions(source_, op, node);
    for (auto& [name, attribute] : node.attributes) {
      if (node.domain.empty() && name.ends_with("_subgraph"))
        attribute = readSubgraph(std::get<std::int64_t>(attribute));
    }
    std::vector<std::string> intermediates;
    for (const ValueId id : tensorsAt(op.intermediates(), false)) {
      source_.countCopy(std::ssize(builder_.value(id).name));
      intermediates.push_back(builder_.value(id).name);
    }
    if (!intermediates.empty()) node.attributes["intermediates"] = std::move(intermediates);
    return node;
  }

  VerifiedFile& source_;
  Nesting& nesting_;
  const file::Subgraph& subgraph_;
  GraphBuilder builder_;
  std::int64_t tensorCount_;
  std::unordered_set<ValueId> readByBuiltin_;
  std::unordered_set<ValueId> readByCustom_;
  std::map<ValueId, std::string> variableOf_;  ///< By handle.
  std::map<std::string, ValueId> lastAssigned_;
};

void readMetadata(VerifiedFile& source, Model& model) {
  const file::Model& root = source.model();
  model.producer = source.text(root.description());
  if (root.subgraphs()->size() > 1) model.metadata["subgraphs"] = std::to_string(root.subgraphs()->size());
  for (std::uint32_t index = 0; index < sizeOf(root.metadata()); ++index) {
    const file::Metadata& entry = *root.metadata()->Get(index);
    if (source.text(entry.name()) != "min_runtime_version") continue;  // The others are binary.
    const Bytes data = source.buffer(entry.buffer());
    model.metadata["min_runtime_version"] = data.text().substr(0, data.text().find('\0'));
    break;
  }
}

/// Lists the signatures in the model, and gives the subgraph of the one that is wanted or served.
std::uint32_t chooseSubgraph(VerifiedFile& source, const std::string& wanted, Model& model) {
  const auto* signatures = source.model().signatures();
  std::vector<std::string>& names = model.signatures;
  for (std::uint32_t index = 0; index < sizeOf(signatures); ++index)
    names.push_back(source.text(signatures->Get(index)->key()));
  auto chosen = std::ranges::find(names, wanted.empty() ? "serving_default" : wanted);
  require(chosen != names.end() || wanted.empty(), "there is no signature named '{}', but only: {}", wanted,
          join(names, ", "));
  if (names.empty()) return 0;
  if (chosen == names.end()) chosen = names.begin();
  const std::uint32_t subgraph = signatures->Get(chosen - names.begin())->subgraph_index();
  require(subgraph < source.model().subgraphs()->size(), "subgraph {} does not exist", subgraph);
  std::rotate(names.begin(), chosen, chosen + 1);
  if (names.size() > 1 && wanted.empty()) {
    model.notes.push_back(
        tr("Of the signatures {}, the first is taken. --signature takes another.", join(names, ", ")));
  }
  return subgraph;
}

}  // namespace
}  // namespace tflite

bool looksLikeTfLite(const Path& path) {
  constexpr std::int64_t kHeaderBytes = 8;
  const std::string header = readFileStart(path, kHeaderBytes);
  return header.size() == kHeaderBytes && tflite::file::ModelBufferHasIdentifier(header.data());
}

Model readTfLite(const Path& path) { return readTfLiteSignature(path, {}); }

Model readTfLiteSignature(const Path& path, const std::string& signature) {
  const Bytes bytes = readFile(path);
  tflite::VerifiedFile source(bytes, folderOf(path));
  const tflite::file::Model& root = source.model();
  constexpr std::uint32_t kVersion = 3;
  if (root.version() != kVersion)
    refuse("version {} of the TensorFlow Lite format is not supported", root.version());
  require(tflite::sizeOf(root.subgraphs()) > 0, "the model has no graph");
  Model model{.fileBytes = bytes.size};
  tflite::readMetadata(source, model);
  tflite::Nesting nesting;
  const std::uint32_t subgraph = tflite::chooseSubgraph(source, signature, model);
  model.graph = tflite::SubgraphReader(source, *root.subgraphs()->Get(subgraph), nesting).read();
  source.externalFiles().recordIn(model);
  if (std::ranges::count(model.graph->nodes, "READ_VARIABLE", &Node::op) > 0) {
    model.notes.push_back(
        tr("The model keeps state in variables. Each sample starts from their initial values, so "
           "errors that build up over a stream are not measured."));
  }
  return model;
}

}  // namespace ql
