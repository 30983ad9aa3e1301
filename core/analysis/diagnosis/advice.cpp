#include "core/analysis/diagnosis/advice.h"

#include <algorithm>

namespace ql {
namespace {

struct Advice {
  Toolchain toolchain;
  std::vector<std::string_view> kinds;
  const char* text;
};

using enum Toolchain;

const std::vector<Advice> kAdvice{
    {OnnxRuntime,
     {"clipping"},
     trLater("In ONNX Runtime, calibrate with CalibrationMethod.MinMax, or set rmin and rmax for this tensor "
             "in TensorQuantOverrides.")},
    {OnnxRuntime,
     {"wide-range"},
     trLater("In ONNX Runtime, calibrate with CalibrationMethod.Percentile, or set rmin and rmax for this "
             "tensor in TensorQuantOverrides.")},
    {OnnxRuntime,
     {"input-range"},
     trLater(
         "In ONNX Runtime, the CalibrationDataReader must prepare its samples exactly as inference does.")},
    {OnnxRuntime, {"channel-imbalance"}, trLater("In ONNX Runtime, pass per_channel=True.")},
    {OnnxRuntime,
     {"mixed-ranges", "unexplained"},
     trLater("In ONNX Runtime, add the node to nodes_to_exclude, or give its output QUInt16 in "
             "TensorQuantOverrides.")},
    {OnnxRuntime,
     {"bias-scale"},
     trLater("In ONNX Runtime, leave QDQDisableWeightAdjustForInt32Bias off, or set QuantizeBias to False.")},
    {OnnxRuntime,
     {"wrong-axis"},
     trLater(
         "In ONNX Runtime, check QDQOpTypePerChannelSupportToAxis and any axis in TensorQuantOverrides.")},
    {OnnxRuntime,
     {"activation-lost"},
     trLater("In ONNX Runtime, set QDQKeepRemovableActivations, or leave this tensor asymmetric.")},
    {OnnxRuntime,
     {"non-finite"},
     trLater("In ONNX Runtime's convert_float_to_float16, add the node to node_block_list.")},
    {TfLite,
     {"clipping", "wide-range", "input-range"},
     trLater("In the TensorFlow Lite converter, ranges are the extremes seen on representative_dataset: give "
             "it typical samples, prepared as in inference.")},
    {TfLite,
     {"channel-imbalance"},
     trLater("In the TensorFlow Lite converter, leave _experimental_disable_per_channel off.")},
    {TfLite,
     {"mixed-ranges", "unexplained"},
     trLater("In TensorFlow Lite, name the tensor in the QuantizationDebugger's denylisted_nodes, or convert "
             "with 16-bit activations.")},
    {TfQuantizeTraining,
     {"clipping", "wide-range", "input-range"},
     trLater("With FakeQuant nodes, train until the min and max variables have settled, and check that the "
             "checkpoint restored them.")},
    {Vitis,
     {"clipping", "wide-range"},
     trLater("In Vitis AI, this is the node's quantize_pos; if a pool or a concat follows, set align_pool or "
             "align_concat to 2.")},
    {Vitis,
     {"input-range"},
     trLater("In Vitis AI, input_fn must prepare its samples exactly as inference does.")},
    {Vitis,
     {"channel-imbalance"},
     trLater(
         "Vitis AI has one position for a whole tensor: turn on do_cle, or fine-tune with quantization.")},
    {Vitis,
     {"mixed-ranges", "unexplained"},
     trLater("In Vitis AI, add the node to ignore_nodes, or end output_nodes before it.")},
    {PocketFlow,
     {"channel-imbalance"},
     trLater("In PocketFlow, set uql_use_buckets with uql_bucket_type channel.")},
    {Nncf,
     {"clipping", "wide-range"},
     trLater("In NNCF, raise subset_size, or set activations_range_estimator_params in "
             "AdvancedQuantizationParameters.")},
    {Nncf,
     {"input-range"},
     trLater("In NNCF, the Dataset must prepare its samples exactly as inference does.")},
    {Nncf, {"mixed-ranges", "unexplained"}, trLater("In NNCF, add the node to ignored_scope.")},
};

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
  if (spelled("FixNeuron")) return Vitis;
  if (spelled("PocketFlow")) return PocketFlow;
  if (spelled("FakeQuant")) return TfQuantizeTraining;
  if (file.format == Format::TfLite) return TfLite;
  if (mentions(file.producer, "onnx.quantize") || mentions(file.producer, "onnxruntime") ||
      anyValueMentions("_DequantizeLinear_Output"))
    return OnnxRuntime;
  if (anyValueMentions("_prequant")) return TfLite;  // Converted by tf2onnx afterwards.
  return anyValueMentions("nncf") ? Nncf : Unknown;
}

std::string adviceFor(Toolchain toolchain, const std::string& kind) {
  for (const Advice& advice : kAdvice) {
    if (advice.toolchain == toolchain && std::ranges::count(advice.kinds, kind) > 0) return tr(advice.text);
  }
  return "";
}

}  // namespace ql
