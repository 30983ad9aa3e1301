#include "tests/support/tflite_network.h"

#include <flatbuffers/idl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/formats/read_model.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

/// Writes FlatBuffers' JSON, which the schema's parser compiles.
class TfLiteText {
 public:
  explicit TfLiteText(const TfLiteNetwork& network) : network_(network) {
    for (const auto& [name, tensor] : network.tensors) addTensor(name, tensor);
    for (const TfLiteOperator& each : network.operators) addOperator(each);
  }

  std::string model() const {
    return fmt::format(
        "{{version: 3, operator_codes: [{}], buffers: [{}], "
        "subgraphs: [{{tensors: [{}], operators: [{}], inputs: [{}], outputs: [{}]}}]}}",
        join(codes_, ","), join(buffers_, ","), join(tensors_, ","), join(operators_, ","), indicesOf({"x"}),
        indicesOf(network_.outputs()));
  }

 private:
  void addTensor(const std::string& name, const TfLiteTensor& tensor) {
    std::string type(nameOf(tensor.type));
    std::ranges::transform(type, type.begin(), [](unsigned char letter) { return std::toupper(letter); });
    std::string text =
        fmt::format(R"(name: "{}", type: {}, shape: [{}])", name, type, fmt::join(tensor.shape, ","));
    if (tensor.constant) {
      const auto* data = reinterpret_cast<const std::uint8_t*>(tensor.constant.bytes());
      text += fmt::format(", buffer: {}", buffers_.size());
      buffers_.push_back(
          fmt::format("{{data: [{}]}}", fmt::join(data, data + tensor.constant.byteSize(), ",")));
    }
    if (!tensor.scales.empty()) {
      text += fmt::format(", quantization: {{scale: [{}], zero_point: [{}], quantized_dimension: {}}}",
                          fmt::join(tensor.scales, ","),
                          fmt::join(Ints(tensor.scales.size(), tensor.zeroPoint), ","), tensor.axis);
    }
    indices_[name] = tensors_.size();
    tensors_.push_back("{" + text + "}");
  }

  void addOperator(const TfLiteOperator& each) {
    std::string text = fmt::format("opcode_index: {}, inputs: [{}], outputs: [{}]", codes_.size(),
                                   indicesOf(each.inputs), indicesOf({each.name}));
    if (!each.optionsType.empty()) {
      Names fields;
      for (const auto& [key, value] : each.options) fields.push_back(fmt::format("{}: {}", key, value));
      text += fmt::format(", options_type: {}, options: {{{}}}", each.optionsType, join(fields, ","));
    }
    codes_.push_back("{builtin_code: " + each.op + "}");
    operators_.push_back("{" + text + "}");
  }

  std::string indicesOf(const Names& names) const {
    Names indices;
    for (const std::string& name : names) indices.push_back(std::to_string(indices_.at(name)));
    return join(indices, ",");
  }

  const TfLiteNetwork& network_;
  std::map<std::string, std::size_t> indices_;
  Names codes_;
  Names buffers_{"{}"};  // Buffer 0 stands for none.
  Names tensors_;
  Names operators_;
};

std::shared_ptr<const Comparison> compareWithTfLite(const ModelPtr& reference, const TfLiteNetwork& quantized,
                                                    const Tensors& inputs) {
  Progress progress;
  return compareModels({reference, quantized.open("quantized.tflite")}, SamplesInMemory(inputs),
                       {.threads = 1}, progress);
}

}  // namespace

bool TfLiteOperator::hasWeights() const {
  return op == "CONV_2D" || op == "DEPTHWISE_CONV_2D" || op == "TRANSPOSE_CONV" || op == "FULLY_CONNECTED";
}

TfLiteOperator& TfLiteNetwork::operation(const std::string& name) {
  return operators.at(std::ranges::find(operators, name, &TfLiteOperator::name) - operators.begin());
}

Names TfLiteNetwork::outputs() const {
  Names unread;
  for (const TfLiteOperator& each : operators) {
    for (const std::string& input : each.inputs) std::erase(unread, input);
    unread.push_back(each.name);
  }
  return unread;
}

std::string TfLiteNetwork::bytes() const {
  static const std::string schema(readFile(sourcePath("core/formats/tflite/tflite.fbs")).text());
  flatbuffers::Parser parser;
  if (!parser.Parse(schema.c_str()) || !parser.Parse(TfLiteText(*this).model().c_str()))
    throw std::logic_error(parser.error_);
  return {reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()), parser.builder_.GetSize()};
}

ModelPtr TfLiteNetwork::open(const Path& path) const {
  const Scratch scratch;
  const auto model = std::make_shared<Model>(*readModel(scratch.write("model.tflite", bytes())));
  model->path = path;
  return openModel(model);
}

std::shared_ptr<const Comparison> compareNetworks(const TfLiteNetwork& reference,
                                                  const TfLiteNetwork& quantized, const Tensors& inputs) {
  return compareWithTfLite(reference.open("float.tflite"), quantized, inputs);
}

std::shared_ptr<const Comparison> compareNetworks(const Network& reference, const TfLiteNetwork& quantized,
                                                  const Tensors& inputs) {
  return compareWithTfLite(reference.open("float.onnx"), quantized, inputs);
}

}  // namespace ql::test
