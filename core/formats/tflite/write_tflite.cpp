#include "core/formats/tflite/write_tflite.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/tflite/options.h"
#include "core/tensor/convert.h"

namespace ql {
namespace tflite {
namespace {

using flatbuffers::Offset;

/// Kernels read weights with vector instructions, straight from the mapped file.
constexpr std::size_t kBufferAlignment = 16;
constexpr std::uint32_t kFormatVersion = 3;
/// The old field for an operator's number is one byte wide, and holds this where it does not fit.
constexpr int kLargestOldCode = 127;

file::TensorType tensorTypeOf(DType type) {
  std::string wanted(nameOf(type));
  std::ranges::transform(wanted, wanted.begin(), [](char letter) { return std::toupper(letter); });
  for (const file::TensorType each : file::EnumValuesTensorType()) {
    if (wanted == file::EnumNameTensorType(each)) return each;
  }
  refuse("tensors of {} cannot be written", nameOf(type));
}

file::Builtin builtinOf(const Node& node) {
  const auto& all = file::EnumValuesBuiltin();
  const auto* found =
      std::ranges::find_if(all, [&](file::Builtin each) { return node.op == file::EnumNameBuiltin(each); });
  return node.domain.empty() && found != std::end(all) ? *found : file::Builtin::CUSTOM;
}

std::vector<std::int32_t> indicesOf(const std::vector<ValueId>& values) {
  std::vector<std::int32_t> indices(values.size());
  std::ranges::transform(values, indices.begin(), &ValueId::index);
  return indices;
}

class FileWriter {
 public:
  explicit FileWriter(const DerivedModel& derived)
      : graph_(*derived.model->graph),
        source_(readFile(derived.source->path), folderOf(derived.source->path)),
        like_(readFile(derived.like->path), folderOf(derived.like->path)) {
    const auto* operators = source_.model().subgraphs()->Get(0)->operators();
    for (std::uint32_t index = 0; index < sizeOf(operators); ++index) {
      const file::Operator* op = operators->Get(index);
      if (sizeOf(op->outputs()) > 0) operators_[std::to_string(op->outputs()->Get(0))] = op;
    }
    // A version says which types a kernel must take, so the converter's own choice for this model holds.
    for (const Model* model : {derived.source.get(), derived.like.get()}) {
      for (const Node& node : model->graph->nodes)
        versions_[node.op] = std::max(versions_[node.op], std::stoi(node.metadata.at("version")));
    }
  }

  std::string write() {
    buffers_.push_back(file::CreateBuffer(builder_));
    std::vector<Offset<file::Tensor>> tensors;
    for (const Value& value : graph_.values) tensors.push_back(write(value));
    std::vector<Offset<file::Operator>> operators;
    for (const Node& node : graph_.nodes) operators.push_back(write(node));
    const std::vector<std::int32_t> inputs = indicesOf(graph_.inputs);
    const std::vector<std::int32_t> outputs = indicesOf(graph_.outputs);
    const std::vector subgraphs{
        file::CreateSubgraphDirect(builder_, &tensors, &inputs, &outputs, &operators, graph_.name.c_str())};
    const auto metadata = copyMetadata();
    const auto signatures = copySignatures();
    const std::string producer = fmt::format("QuantLens {}", productVersion());
    file::FinishModelBuffer(
        builder_, file::CreateModelDirect(builder_, kFormatVersion, &codes_, &subgraphs, producer.c_str(),
                                          &buffers_, &metadata, &signatures));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  std::uint32_t addBuffer(std::string_view bytes) {
    require(builder_.GetSize() + bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE / 16 * 15,
            "a TensorFlow Lite model of 2 GiB or more cannot be written");
    builder_.ForceVectorAlignment(bytes.size(), 1, kBufferAlignment);
    const auto data =
        builder_.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    buffers_.push_back(file::CreateBuffer(builder_, data));
    return buffers_.size() - 1;
  }

  Offset<file::Quantization> write(const Quantization& given) {
    std::vector<float> scales;
    Ints zeroPoints;
    for (std::int64_t index = 0; index < given.scale.size(); ++index) {
      scales.push_back(static_cast<float>(given.scale.at(index)));
      zeroPoints.push_back(static_cast<std::int64_t>(given.zeroPointAt(index)));
    }
    const auto scale = builder_.CreateVector(scales);
    const auto zeroPoint = builder_.CreateVector(zeroPoints);
    file::QuantizationBuilder table(builder_);
    table.add_scale(scale);
    table.add_zero_point(zeroPoint);
    table.add_quantized_dimension(given.perTensor() ? 0 : given.grid.axis);
    return table.Finish();
  }

  Offset<file::Tensor> write(const Value& value) {
    std::vector<std::int32_t> shape;
    std::vector<std::int32_t> signature;
    for (const Dimension& dimension :
         value.constant ? declaredShapeOf(value.constant.shape()) : *value.shape) {
      signature.push_back(static_cast<std::int32_t>(dimension.length));
      shape.push_back(std::abs(signature.back()));
    }
    const std::uint32_t buffer = value.constant ? addBuffer(pack(value.constant)) : 0;
    const auto quantization = value.quantization ? write(*value.quantization) : 0;
    return file::CreateTensorDirect(builder_, &shape, tensorTypeOf(*value.type), buffer, value.name.c_str(),
                                    quantization, false, 0, shape == signature ? nullptr : &signature);
  }

  std::uint32_t codeOf(const Node& node) {
    const auto [known, isNew] = codeIndices_.try_emplace(node.op, codes_.size());
    if (isNew) {
      const file::Builtin builtin = builtinOf(node);
      const auto old = static_cast<std::int8_t>(std::min(static_cast<int>(builtin), kLargestOldCode));
      codes_.push_back(file::CreateOperatorCodeDirect(
          builder_, old, builtin == file::Builtin::CUSTOM ? node.op.c_str() : nullptr,
          std::max(1, versions_[node.op]), builtin));
    }
    return known->second;
  }

  Offset<file::Operator> write(const Node& node) {
    const std::vector<std::int32_t> inputs = indicesOf(node.inputs);
    const std::vector<std::int32_t> outputs = indicesOf(node.outputs);
    const std::uint32_t code = codeOf(node);
    if (!node.metadata.contains(kCopiedNode))
      return file::CreateOperatorDirect(builder_, code, &inputs, &outputs);
    const auto found = operators_.find(node.metadata.at(kCopiedNode));
    require(found != operators_.end(), "the reference changed since it was read");
    const file::Operator& original = *found->second;
    const auto options = copyOptions(builder_, original);
    std::vector<std::uint8_t> custom;
    if (sizeOf(original.custom_options()) > 0)
      custom.assign(original.custom_options()->begin(), original.custom_options()->end());
    return file::CreateOperatorDirect(builder_, code, &inputs, &outputs, original.options_type(), options,
                                      custom.empty() ? nullptr : &custom);
  }

  std::vector<Offset<file::Metadata>> copyMetadata() {
    std::vector<Offset<file::Metadata>> copies;
    for (std::uint32_t index = 0; index < sizeOf(like_.model().metadata()); ++index) {
      const file::Metadata& entry = *like_.model().metadata()->Get(index);
      const std::uint32_t buffer = addBuffer(like_.buffer(entry.buffer()).text());
      copies.push_back(file::CreateMetadataDirect(builder_, like_.text(entry.name()).c_str(), buffer));
    }
    return copies;
  }

  std::vector<Offset<file::Port>> copyPorts(const flatbuffers::Vector<Offset<file::Port>>* ports,
                                            const Ints& before, const std::vector<ValueId>& now) {
    std::vector<Offset<file::Port>> copies;
    for (std::uint32_t index = 0; index < sizeOf(ports); ++index) {
      const file::Port& port = *ports->Get(index);
      const std::size_t position = std::ranges::find(before, port.tensor_index()) - before.begin();
      require(position < now.size(), "a signature names a tensor that is no input or output");
      copies.push_back(
          file::CreatePortDirect(builder_, like_.text(port.name()).c_str(), now[position].index()));
    }
    return copies;
  }

  std::vector<Offset<file::Signature>> copySignatures() {
    const file::Subgraph& subgraph = *like_.model().subgraphs()->Get(0);
    std::vector<Offset<file::Signature>> copies;
    for (std::uint32_t index = 0; index < sizeOf(like_.model().signatures()); ++index) {
      const file::Signature& signature = *like_.model().signatures()->Get(index);
      require(signature.subgraph_index() == 0, "a model with several subgraphs cannot be written");
      const auto inputs = copyPorts(signature.inputs(), like_.integers(subgraph.inputs()), graph_.inputs);
      const auto outputs = copyPorts(signature.outputs(), like_.integers(subgraph.outputs()), graph_.outputs);
      copies.push_back(
          file::CreateSignatureDirect(builder_, &inputs, &outputs, like_.text(signature.key()).c_str()));
    }
    return copies;
  }

  const Graph& graph_;
  VerifiedFile source_;
  VerifiedFile like_;
  std::map<std::string, const file::Operator*> operators_;  ///< The source's, by their first output.
  std::map<std::string, int> versions_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<file::Buffer>> buffers_;
  std::vector<Offset<file::OperatorCode>> codes_;
  std::map<std::string, std::uint32_t> codeIndices_;
};

}  // namespace
}  // namespace tflite

ModelFiles encodeTfLite(const DerivedModel& derived, const Path& path) {
  return {{path, tflite::FileWriter(derived).write()}};
}

void requireWritableTfLite(const Model& source) {
  if (source.metadata.contains("subgraphs")) refuse("a model with several subgraphs cannot be written");
  for (const Node& node : source.graph->nodes) {
    // Their state lies in variable tensors, which are read as constants.
    if (node.op.ends_with("LSTM") || node.op.ends_with("RNN") || node.op == "SVDF" ||
        node.op.ends_with("VARIABLE"))
      refuse("a model with the operator {} cannot be written", node.op);
  }
}

}  // namespace ql
