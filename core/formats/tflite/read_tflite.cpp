#include "core/formats/tflite/read_tflite.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/tflite/options.h"
#include "core/graph/graph_builder.h"
#include "core/tensor/convert.h"

namespace ql {
namespace tflite {
namespace {

/// Roughly what a Value takes.
constexpr std::int64_t kBytesPerTensor = 256;

std::optional<DType> typeOf(file::TensorType type) {
  using enum file::TensorType;
  static const std::map<file::TensorType, DType> types{
      {FLOAT32, DType::Float32}, {FLOAT16, DType::Float16}, {BFLOAT16, DType::BFloat16},
      {FLOAT64, DType::Float64}, {INT4, DType::Int4},       {INT8, DType::Int8},
      {UINT8, DType::UInt8},     {INT16, DType::Int16},     {UINT16, DType::UInt16},
      {INT32, DType::Int32},     {UINT32, DType::UInt32},   {INT64, DType::Int64},
      {UINT64, DType::UInt64},   {BOOL, DType::Bool}};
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
      builder_.addNode(std::move(node));
    }
    for (const ValueId id : tensorIds()) {
      throwIfCancelled();
      Value& value = builder_.value(id);
      inContext(tr("tensor '{}'", value.name),
                [&] { readTensor(*subgraph_.tensors()->Get(id.index()), computed.contains(id), value); });
    }
    return builder_.finish();
  }

 private:
  IdRange<ValueId> tensorIds() const { return {ValueId(0), ValueId(tensorCount_)}; }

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
        name += fmt::format("#{}", id);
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
    value.type = typeOf(tensor.type());
    if (!value.type) {
      const std::string_view name = file::EnumNameTensorType(tensor.type());
      value.unusable = tr("type {} is not supported",
                          name.empty() ? std::to_string(static_cast<int>(tensor.type())) : std::string(name));
      return;
    }
    if (tensor.quantization() != nullptr) readQuantization(*tensor.quantization(), shape, value);
    const Bytes data = source_.buffer(tensor.buffer());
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

  void readQuantization(const file::Quantization& given, const Shape& shape, Value& value) {
    if (given.details_type() != 0) value.unusable = tr("custom and blockwise quantization are not supported");
    const std::int64_t scales = sizeOf(given.scale());
    // Older converters also put parameters on float tensors, and a scale of 0 on plain integers.
    if (scales == 0 || !isInteger(*value.type) || (scales == 1 && given.scale()->Get(0) == 0)) return;
    const std::int64_t zeroPoints = sizeOf(given.zero_point());
    require(zeroPoints <= 1 || zeroPoints == scales, "there are {} scales, but {} zero points", scales,
            zeroPoints);
    Quantization quantization{.grid = Grid::of(*value.type)};
    quantization.grid.tie = Tie::AwayFromZero;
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

}  // namespace
}  // namespace tflite

bool looksLikeTfLite(const Path& path) {
  constexpr std::int64_t kHeaderBytes = 8;
  const std::string header = readFileStart(path, kHeaderBytes);
  return header.size() == kHeaderBytes && tflite::file::ModelBufferHasIdentifier(header.data());
}

Model readTfLite(const Path& path) {
  const Bytes bytes = readFile(path);
  tflite::VerifiedFile source(bytes);
  const tflite::file::Model& root = source.model();
  constexpr std::uint32_t kVersion = 3;
  if (root.version() != kVersion)
    refuse("version {} of the TensorFlow Lite format is not supported", root.version());
  require(tflite::sizeOf(root.subgraphs()) > 0, "the model has no graph");
  Model model{.fileBytes = bytes.size};
  tflite::readMetadata(source, model);
  tflite::Nesting nesting;
  model.graph = tflite::SubgraphReader(source, *root.subgraphs()->Get(0), nesting).read();
  return model;
}

}  // namespace ql
