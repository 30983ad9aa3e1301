#include "core/analysis/diagnosis/advice.h"

#include <algorithm>

namespace ql {
namespace {

struct Advice {
  Toolchain toolchain;
  std::vector<FindingKind> kinds;
  const char* text;
  /// Null where it holds for all of that tool's models. The first row that applies is taken.
  bool (*applies)(const OpenModel& model, std::string_view op) = nullptr;
};

bool isDynamic(const OpenModel& model, std::string_view /*op*/) {
  return std::ranges::any_of(model.quantizers, &Quantizer::dynamic);
}
bool isDynamicConvolution(const OpenModel& /*model*/, std::string_view op) { return op == "ConvInteger"; }
bool isInIntegerOperators(const OpenModel& model, std::string_view /*op*/) {
  return hasIntegerOperators(model);
}
bool isDense(const OpenModel& /*model*/, std::string_view op) { return op == "FULLY_CONNECTED"; }
bool lacksAxes(const OpenModel& model, std::string_view op) {
  const auto& opsets = model.file->opsets;
  return opsets.contains("") && opsets.at("") < 13 && !hasIntegerOperators(model) && !isDynamic(model, op);
}

const std::vector<FindingKind> kNeedMoreBits{FindingKind::MixedRanges, FindingKind::Unexplained,
                                             FindingKind::Outliers, FindingKind::Amplified};

using enum Toolchain;

const std::vector<Advice> kAdvice{
    {OnnxRuntime,
     {FindingKind::Clipping},
     trLater("In ONNX Runtime, calibrate with CalibrationMethod.MinMax, or set rmin and rmax for this tensor "
             "in TensorQuantOverrides, as numpy.float32.")},
    {OnnxRuntime,
     {FindingKind::WideRange},
     trLater("In ONNX Runtime, calibrate with CalibrationMethod.Percentile, or set rmin and rmax for this "
             "tensor in TensorQuantOverrides, as numpy.float32.")},
    {OnnxRuntime,
     {FindingKind::InputRange},
     trLater(
         "In ONNX Runtime, the CalibrationDataReader must prepare its samples exactly as inference does.")},
    {OnnxRuntime,
     {FindingKind::ChannelImbalance},
     trLater("ONNX Runtime's quantize_dynamic ignores per_channel for a Conv. Use quantize_static with "
             "per_channel=True, or add the node to nodes_to_exclude."),
     isDynamicConvolution},
    {OnnxRuntime,
     {FindingKind::ChannelImbalance},
     trLater("In ONNX Runtime, pass per_channel=True. Convert the float model to opset 13 first, or the "
             "result does not load."),
     lacksAxes},
    {OnnxRuntime, kNeedMoreBits, trLater("In ONNX Runtime, add the node that rounds it to nodes_to_exclude."),
     isDynamic},
    {OnnxRuntime, kNeedMoreBits,
     trLater("In ONNX Runtime, add the node and those that read its result to nodes_to_exclude, since a "
             "reader rounds it again."),
     isInIntegerOperators},
    {OnnxRuntime, {FindingKind::ChannelImbalance}, trLater("In ONNX Runtime, pass per_channel=True.")},
    {OnnxRuntime, kNeedMoreBits,
     trLater("In ONNX Runtime, give its output 16 bits in TensorQuantOverrides, with UseQDQContribOps below "
             "opset 21. Or add the node and those that read its result to nodes_to_exclude, since a reader "
             "rounds it again.")},
    {OnnxRuntime,
     {FindingKind::BiasScale},
     trLater("In ONNX Runtime, leave QDQDisableWeightAdjustForInt32Bias off, or set QuantizeBias to False.")},
    {OnnxRuntime,
     {FindingKind::WrongAxis},
     trLater(
         "In ONNX Runtime, check QDQOpTypePerChannelSupportToAxis and any axis in TensorQuantOverrides.")},
    {OnnxRuntime,
     {FindingKind::ActivationLost},
     trLater("In ONNX Runtime, set QDQKeepRemovableActivations, or leave this tensor asymmetric.")},
    {OnnxRuntime,
     {FindingKind::NonFinite},
     trLater("In ONNX Runtime's convert_float_to_float16, add the node to node_block_list.")},
    {TfLite,
     {FindingKind::Clipping, FindingKind::WideRange, FindingKind::InputRange},
     trLater("In the TensorFlow Lite converter, ranges are the extremes seen on representative_dataset: give "
             "it typical samples, prepared as in inference.")},
    {TfLite,
     {FindingKind::ChannelImbalance},
     trLater("In the TensorFlow Lite converter, set "
             "_experimental_disable_per_channel_quantization_for_dense_layers to False."),
     isDense},
    {TfLite,
     {FindingKind::ChannelImbalance},
     trLater("In the TensorFlow Lite converter, leave _experimental_disable_per_channel off.")},
    {TfLite, kNeedMoreBits,
     trLater("In TensorFlow Lite, name the tensor and its readers' results in the QuantizationDebugger's "
             "denylisted_nodes, or convert "
             "with 16-bit activations.")},
    {AiEdgeQuantizer,
     {FindingKind::Clipping, FindingKind::WideRange, FindingKind::InputRange},
     trLater(
         "In AI Edge Quantizer, ranges are moving averages over the calibration samples, so they clip even "
         "those. Calibrate on typical samples, or give this operator 16-bit activations in the recipe.")},
    {AiEdgeQuantizer,
     {FindingKind::ChannelImbalance},
     trLater("In AI Edge Quantizer's recipe, give the weights the granularity CHANNELWISE.")},
    {AiEdgeQuantizer,
     {FindingKind::MixedRanges, FindingKind::Unexplained, FindingKind::Outliers, FindingKind::Amplified},
     trLater("In AI Edge Quantizer's recipe, give this operator 16-bit activations, or leave it in float.")},
    {TfQuantizeTraining,
     {FindingKind::Clipping, FindingKind::WideRange, FindingKind::InputRange},
     trLater("With FakeQuant nodes, train until the min and max variables have settled, and check that the "
             "checkpoint restored them.")},
    {Vitis,
     {FindingKind::Clipping, FindingKind::WideRange},
     trLater("In Vitis AI, this is the node's quantize_pos; if a pool or a concat follows, set align_pool or "
             "align_concat to 2.")},
    {Vitis,
     {FindingKind::InputRange},
     trLater("In Vitis AI, input_fn must prepare its samples exactly as inference does.")},
    {Vitis,
     {FindingKind::ChannelImbalance},
     trLater(
         "Vitis AI has one position for a whole tensor: turn on do_cle, or fine-tune with quantization.")},
    {Vitis, kNeedMoreBits,
     trLater("In Vitis AI, add the node to ignore_nodes, or end output_nodes before it.")},
    {VitisOnnx,
     {FindingKind::InputRange},
     trLater("In vai_q_onnx, the CalibrationDataReader must prepare its samples exactly as inference does.")},
    {VitisOnnx,
     {FindingKind::ChannelImbalance},
     trLater("Vitis AI has one position for a whole tensor: equalize the float model's channels first, or "
             "add the node to vai_q_onnx's nodes_to_exclude.")},
    {VitisOnnx, kNeedMoreBits,
     trLater("In vai_q_onnx, add the node and those that read its result to nodes_to_exclude.")},
    {PocketFlow,
     {FindingKind::ChannelImbalance},
     trLater("In PocketFlow, set uql_use_buckets with uql_bucket_type channel.")},
    {Nncf,
     {FindingKind::Clipping, FindingKind::WideRange},
     trLater("In NNCF, raise subset_size, or set activations_range_estimator_params in "
             "AdvancedQuantizationParameters.")},
    {Nncf,
     {FindingKind::InputRange},
     trLater("In NNCF, the Dataset must prepare its samples exactly as inference does.")},
    {Nncf, kNeedMoreBits, trLater("In NNCF, add the node to ignored_scope.")},
};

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

std::string adviceFor(Toolchain toolchain, const OpenModel& model, FindingKind kind, NodeId node) {
  const std::string op = node == kNone ? "" : model.graph().nodes[node].op;
  for (const Advice& advice : kAdvice) {
    if (advice.toolchain == toolchain && std::ranges::count(advice.kinds, kind) > 0 &&
        (advice.applies == nullptr || advice.applies(model, op)))
      return tr(advice.text);
  }
  return "";
}

std::string adviceOnSetting(Toolchain toolchain, const OpenModel& model, const std::string& key) {
  static const std::vector<std::tuple<Toolchain, const char*, const char*>> kOptions{

      {OnnxRuntime, "16-bit-activations",
       trLater("In ONNX Runtime, pass activation_type=QuantType.QInt16, with the QDQ format.")},
      {OnnxRuntime, "products-only",
       trLater("In ONNX Runtime, list only Conv, MatMul and Gemm in op_types_to_quantize, and in the extra "
               "option OpTypesToExcludeOutputQuantization.")},
      {TfLite, "16-bit-activations",
       trLater("In the TensorFlow Lite converter, choose "
               "EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8.")},
  };
  std::string text;
  if (key.starts_with("per-channel")) {
    const auto& nodes = model.graph().nodes;
    const auto special = std::ranges::find(nodes, "ConvInteger", &Node::op);
    text = adviceFor(toolchain, model, FindingKind::ChannelImbalance,
                     special == nodes.end() ? kNone : NodeId(special - nodes.begin()));
    if (!text.empty()) text.insert(0, " ");
  }
  for (const auto& [tool, setting, option] : kOptions) {
    if (tool == toolchain && key.find(setting) != std::string::npos) text += ' ' + tr(option);
  }
  return text;
}

}  // namespace ql
