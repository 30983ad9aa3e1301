#include "core/analysis/fixes/toolchain.h"

#include <algorithm>

namespace ql {
namespace {

/// It keeps the converter's description, and shows only in the names of the conversions that it adds.
bool showsAiEdgeQuantizer(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    if (node.inputs.size() != 1 || node.outputs.size() != 1 || node.inputs[0] == kNone ||
        node.outputs[0] == kNone)
      return false;
    const std::string& from = graph.values[node.inputs[0]].name;
    const std::string& to = graph.values[node.outputs[0]].name;
    return (node.op == "DEQUANTIZE" && to == from + "_dequant") ||
           (node.op == "QUANTIZE" && to == from + "_quantized");
  });
}

}  // namespace

Toolchain toolchainOf(const OpenModel& model) {
  using enum Toolchain;
  const auto spelled = [&](const char* spelling) {
    return std::ranges::count(model.quantizers, spelling, &Quantizer::spelling) > 0;
  };
  const auto mentions = [](const std::string& text, const char* word) {
    return text.find(word) != std::string::npos;
  };
  const auto anyValueMentions = [&](const char* word) {
    return std::ranges::any_of(model.graph().values,
                               [&](const Value& value) { return mentions(value.name, word); });
  };
  const Model& file = *model.file;
  if (file.format == Format::Gguf) return LlamaCpp;
  if (spelled("FixNeuron")) return file.format == Format::Onnx ? VitisOnnx : Vitis;
  if (spelled("PocketFlow")) return PocketFlow;
  if (spelled("FakeQuant")) return TfQuantizeTraining;
  if (file.format == Format::TfLite) return showsAiEdgeQuantizer(model.graph()) ? AiEdgeQuantizer : TfLite;
  if (mentions(file.producer, "onnx.quantize") || mentions(file.producer, "onnxruntime") ||
      anyValueMentions("_DequantizeLinear_Output"))
    return OnnxRuntime;
  if (anyValueMentions("_prequant")) return TfLite;  // Converted by tf2onnx afterwards.
  const auto hasNncfMark = [](const Value& value) { return value.name.starts_with("dq_output_"); };
  return anyValueMentions("nncf") || std::ranges::any_of(model.graph().values, hasNncfMark) ? Nncf : Unknown;
}

bool hasIntegerOperators(const OpenModel& model) {
  return std::ranges::any_of(model.graph().nodes, [](const Node& node) {
    return node.op.starts_with("QLinear") || node.op == "QGemm";
  });
}

}  // namespace ql
