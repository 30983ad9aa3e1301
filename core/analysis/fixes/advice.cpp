#include "core/analysis/fixes/advice.h"

#include <algorithm>
#include <set>

#include "core/analysis/fixes/places.h"
#include "core/analysis/fixes/toolchain.h"
#include "core/analysis/model/blocks.h"

namespace ql {
namespace {

/// A longer list is for a script, which can take the fix's tensors from the JSON report.
constexpr std::size_t kMostNamesAdvised = 24;

/// Fixes of one kind, in one model.
struct Asked {
  const OpenModel& model;
  const Comparison* comparison;  ///< Null for a model alone.
  Fixes fixes;
  std::vector<int> layers;
  std::set<std::string> operators;  ///< The quantized model's, at those places.

  bool isEverywhere() const { return fixes.front().tensors.empty(); }
  bool setsNoRange() const { return !fixes.front().range; }
  bool isDynamic() const { return std::ranges::any_of(model.quantizers, &Quantizer::dynamic); }
  bool isDynamicConvolution() const { return operators.contains("ConvInteger"); }
  bool isDense() const { return operators == std::set<std::string>{"FULLY_CONNECTED"}; }
  bool isStatic() const { return !isDynamic() && !isHalf(); }
  bool isHalf() const {
    return std::ranges::all_of(
        model.quantizers, [](const Quantizer& each) { return isFloat(each.quantization.grid.codeType); });
  }
  bool hasBlocks() const { return operators.contains("MatMulNBits"); }
  bool lacksAxes() const {
    const auto& opsets = model.file->opsets;
    return opsets.contains("") && opsets.at("") < 13 && !hasIntegerOperators(model) && !isDynamic();
  }
  bool takesOverrides() const {
    const Fix& fix = fixes.front();
    return isStatic() && fix.range &&
           (!fix.scheme || (fitsInFile(fix) && (fix.scheme->bits == 8 || !hasIntegerOperators(model))));
  }

  std::string overrides() const;
  std::string floatNodes() const;
  std::string quantizedTensors() const;
  std::string tensorTypes() const;

 private:
  std::set<NodeId> nodesLeftOut(Side side) const;
};

std::string listForPython(std::vector<std::string> items, const char* open, const char* close) {
  const std::size_t count = items.size();
  items.resize(std::min(count, kMostNamesAdvised));
  const std::string list = open + join(items, ", ") + close;
  return count > items.size() ? tr("{} and {} more", list, count - items.size()) : list;
}

std::string quotedForPython(const std::string& name) {
  std::string text = "\"";
  for (const char letter : name)
    text += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return text + '"';
}

std::string Asked::overrides() const {
  std::vector<std::string> entries;
  for (const Fix& fix : fixes) {
    if (!fix.range || fix.tensors.empty()) continue;
    std::string options = fmt::format(R"("rmin": numpy.float32({:.6g}), "rmax": numpy.float32({:.6g}))",
                                      fix.range->first, fix.range->second);
    if (fix.scheme && fix.scheme->bits == 16) options += R"(, "quant_type": QuantType.QInt16)";
    entries.push_back(fmt::format("{}: [{{{}}}]", quotedForPython(fix.tensors.front()), options));
  }
  return listForPython(entries, "{", "}");
}

/// A quantizer rounds a tensor for as long as it quantizes any node that gives or reads it.
std::set<NodeId> Asked::nodesLeftOut(Side side) const {
  const std::set<int> chosen(layers.begin(), layers.end());
  const Graph& graph = comparison->models[side]->graph();
  const bool withReaders = fixes.front().kind == FixKind::FloatTensors && !isDynamic();
  std::set<NodeId> nodes;
  const auto addReadersOf = [&](ValueId value) {
    if (withReaders && value != kNone)
      nodes.insert(graph.values[value].consumers.begin(), graph.values[value].consumers.end());
  };
  for (const int layer : layers) addReadersOf(comparison->layers[layer].values[side]);
  for (const NodeId node : graph.nodes.ids()) {
    const std::vector<ValueId>& outputs = graph.nodes[node].outputs;
    if (!chosen.contains(comparison->layerOfNode[side][node]) || outputs.empty() || outputs[0] == kNone ||
        comparison->models[side]->plan->isConstant(outputs[0]))
      continue;
    nodes.insert(node);
    std::ranges::for_each(outputs, addReadersOf);
  }
  return nodes;
}

std::string Asked::floatNodes() const {
  std::vector<std::string> names;
  for (const NodeId node : nodesLeftOut(Side::Reference)) {
    const Graph& graph = comparison->models.reference->graph();
    // Tools take a node by its name alone.
    if (graph.nodes[node].name.empty())
      return tr("the nodes that give or read “{}”, once they have names,", fixes.front().tensors.front());
    names.push_back(quotedForPython(graph.nodes[node].name));
  }
  return listForPython(names, "[", "]");
}

std::string Asked::quantizedTensors() const {
  std::vector<std::string> names;
  for (const NodeId node : nodesLeftOut(Side::Quantized)) {
    const Node& giver = model.graph().nodes[node];
    if (!giver.outputs.empty() && giver.outputs[0] != kNone)
      names.push_back(quotedForPython(model.graph().values[giver.outputs[0]].name));
  }
  return listForPython(names, "[", "]");
}

std::string Asked::tensorTypes() const {
  std::vector<std::string> options;
  for (const int layer : layers) {
    const std::string kind = blockPlaceOf(comparison->layers[layer].weights->names.quantized).kind;
    std::string option = fmt::format("--tensor-type {}=q8_0", kind);
    if (kind == "token_embd") option = "--token-embedding-type q8_0";
    if (kind == "output") option = "--output-tensor-type q8_0";
    if (std::ranges::count(options, option) == 0) options.push_back(option);
  }
  return join(options, " ");
}

struct Advice {
  Toolchain toolchain;
  std::vector<FixKind> kinds;
  /// Null where it holds for all of that tool's models. The first row that applies is taken.
  bool (Asked::*applies)() const;
  const char* text;
  std::string (Asked::*argument)() const = nullptr;  ///< It needs a place in a comparison.
};

std::vector<Advice> adviceRows() {
  using enum Toolchain;
  using enum FixKind;
  const std::vector kInFloat{FloatTensors, FloatNodes};
  return {
      {OnnxRuntime,
       {NewRanges},
       &Asked::isEverywhere,
       trLater(
           "In ONNX Runtime, the CalibrationDataReader must prepare its samples exactly as inference does.")},
      {OnnxRuntime,
       {NewRanges, TensorScheme},
       &Asked::takesOverrides,
       trLater("In ONNX Runtime, set the extra option TensorQuantOverrides to {}."),
       &Asked::overrides},
      {OnnxRuntime,
       {PerChannel},
       &Asked::isDynamicConvolution,
       trLater("ONNX Runtime's quantize_dynamic ignores per_channel for a Conv. Use quantize_static with "
               "per_channel=True, or add the node to nodes_to_exclude.")},
      {OnnxRuntime,
       {PerChannel},
       &Asked::lacksAxes,
       trLater("In ONNX Runtime, pass per_channel=True. Convert the float model to opset 13 first, or the "
               "result does not load.")},
      {OnnxRuntime, {PerChannel}, nullptr, trLater("In ONNX Runtime, pass per_channel=True.")},
      {OnnxRuntime, kInFloat, &Asked::isHalf,
       trLater("In ONNX Runtime's convert_float_to_float16, add {} to node_block_list."), &Asked::floatNodes},
      {OnnxRuntime, kInFloat, nullptr, trLater("In ONNX Runtime, add {} to nodes_to_exclude."),
       &Asked::floatNodes},
      {OnnxRuntime,
       {WiderTensors},
       &Asked::isStatic,
       trLater("In ONNX Runtime, pass activation_type=QuantType.QInt16, with the QDQ format.")},
      {OnnxRuntime,
       {WiderWeights},
       &Asked::hasBlocks,
       trLater("In ONNX Runtime's MatMulNBitsQuantizer, pass bits=8.")},
      {OnnxRuntime,
       {ProductsOnly},
       nullptr,
       trLater("In ONNX Runtime, list only Conv, MatMul and Gemm in op_types_to_quantize, and in the extra "
               "option OpTypesToExcludeOutputQuantization.")},
      {OnnxRuntime,
       {RequantizeBiases},
       nullptr,
       trLater(
           "In ONNX Runtime, leave QDQDisableWeightAdjustForInt32Bias off, or set QuantizeBias to False.")},
      {OnnxRuntime,
       {TurnWeightScales},
       nullptr,
       trLater(
           "In ONNX Runtime, check QDQOpTypePerChannelSupportToAxis and any axis in TensorQuantOverrides.")},
      {OnnxRuntime,
       {RestoreActivations},
       nullptr,
       trLater("In ONNX Runtime, set QDQKeepRemovableActivations, or leave this tensor asymmetric.")},
      {TfLite,
       {NewRanges},
       nullptr,
       trLater(
           "In the TensorFlow Lite converter, ranges are the extremes seen on representative_dataset: give "
           "it typical samples, prepared as in inference.")},
      {TfLite,
       {PerChannel},
       &Asked::isDense,
       trLater("In the TensorFlow Lite converter, set "
               "_experimental_disable_per_channel_quantization_for_dense_layers to False.")},
      {TfLite,
       {PerChannel},
       nullptr,
       trLater("In the TensorFlow Lite converter, leave _experimental_disable_per_channel off.")},
      {TfLite, kInFloat, nullptr,
       trLater("In TensorFlow Lite, add {} to the QuantizationDebugger's denylisted_nodes."),
       &Asked::quantizedTensors},
      {TfLite,
       {WiderTensors},
       nullptr,
       trLater("In the TensorFlow Lite converter, choose "
               "EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8.")},
      {AiEdgeQuantizer,
       {NewRanges},
       nullptr,
       trLater(
           "In AI Edge Quantizer, ranges are moving averages over the calibration samples, so they clip even "
           "those. Calibrate on typical samples, or give this operator 16-bit activations in the recipe.")},
      {AiEdgeQuantizer,
       {PerChannel},
       nullptr,
       trLater("In AI Edge Quantizer's recipe, give the weights the granularity CHANNELWISE.")},
      {AiEdgeQuantizer, kInFloat, nullptr,
       trLater("In AI Edge Quantizer's recipe, leave the operators that give {} in float."),
       &Asked::quantizedTensors},
      {TfQuantizeTraining,
       {NewRanges},
       nullptr,
       trLater("With FakeQuant nodes, train until the min and max variables have settled, and check that the "
               "checkpoint restored them.")},
      {Vitis,
       {NewRanges},
       &Asked::setsNoRange,
       trLater("In Vitis AI, input_fn must prepare its samples exactly as inference does.")},
      {Vitis,
       {NewRanges},
       nullptr,
       trLater(
           "In Vitis AI, this is the node's quantize_pos; if a pool or a concat follows, set align_pool or "
           "align_concat to 2.")},
      {Vitis,
       {PerChannel},
       nullptr,
       trLater(
           "Vitis AI has one position for a whole tensor: turn on do_cle, or fine-tune with quantization.")},
      {Vitis, kInFloat, nullptr, trLater("In Vitis AI, add {} to ignore_nodes."), &Asked::floatNodes},
      {VitisOnnx,
       {NewRanges},
       &Asked::isEverywhere,
       trLater(
           "In vai_q_onnx, the CalibrationDataReader must prepare its samples exactly as inference does.")},
      {VitisOnnx,
       {PerChannel},
       nullptr,
       trLater("Vitis AI has one position for a whole tensor: equalize the float model's channels first, or "
               "add the node to vai_q_onnx's nodes_to_exclude.")},
      {VitisOnnx, kInFloat, nullptr, trLater("In vai_q_onnx, add {} to nodes_to_exclude."),
       &Asked::floatNodes},
      {PocketFlow,
       {PerChannel},
       nullptr,
       trLater("In PocketFlow, set uql_use_buckets with uql_bucket_type channel.")},
      {Nncf,
       {NewRanges},
       &Asked::isEverywhere,
       trLater("In NNCF, the Dataset must prepare its samples exactly as inference does.")},
      {Nncf,
       {NewRanges},
       nullptr,
       trLater("In NNCF, raise subset_size, or set activations_range_estimator_params in "
               "AdvancedQuantizationParameters.")},
      {Nncf, kInFloat, nullptr, trLater("In NNCF, add {} to the names of ignored_scope."),
       &Asked::floatNodes},
      {LlamaCpp, {WiderWeights}, nullptr, trLater("With llama-quantize, ask for {}."), &Asked::tensorTypes},
  };
}

std::string sentenceOn(const Asked& asked, Toolchain toolchain) {
  static const std::vector<Advice> kAdvice = adviceRows();
  for (const Advice& advice : kAdvice) {
    if (advice.toolchain != toolchain || std::ranges::count(advice.kinds, asked.fixes.front().kind) == 0 ||
        (advice.applies != nullptr && !(asked.*advice.applies)()))
      continue;
    if (advice.argument == nullptr) return tr(advice.text);
    return asked.layers.empty() || asked.isEverywhere() ? "" : tr(advice.text, (asked.*advice.argument)());
  }
  return "";
}

}  // namespace

std::string adviceOn(const Fixes& fixes, const Comparison& comparison) {
  if (fixes.empty()) return "";
  const OpenModel& model = *comparison.models.quantized;
  const FixPlaces places(comparison);
  std::map<FixKind, Asked> byKind;
  for (const Fix& fix : fixes) {
    // One list of nodes serves both.
    const bool joins = fix.kind == FixKind::FloatNodes && byKind.contains(FixKind::FloatTensors);
    Asked& asked =
        byKind.try_emplace(joins ? FixKind::FloatTensors : fix.kind, Asked{model, &comparison}).first->second;
    asked.fixes.push_back(fix);
    for (const int layer : places.layersOf(fix)) {
      asked.layers.push_back(layer);
      asked.operators.insert(comparison.layers[layer].op);
    }
  }
  const Toolchain toolchain = toolchainOf(model);
  std::vector<std::string> sentences;
  sentences.reserve(byKind.size());
  for (const auto& [kind, asked] : byKind) sentences.push_back(sentenceOn(asked, toolchain));
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string adviceOn(const Fixes& fixes, const OpenModel& model, NodeId node) {
  return fixes.empty()
             ? ""
             : sentenceOn({model, nullptr, fixes, {}, {model.graph().nodes[node].op}}, toolchainOf(model));
}

}  // namespace ql
