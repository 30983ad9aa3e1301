#include "core/analysis/diagnosis/validity.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

using Breaches = std::vector<Breach>;

std::int64_t integerOf(const Node& node, const char* name, std::int64_t fallback) {
  const auto found = node.attributes.find(name);
  const auto* value = found == node.attributes.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
  return value == nullptr ? fallback : *value;
}

/// The opset that gave QuantizeLinear and DequantizeLinear a type of codes.
int firstOpsetOf(DType codes) {
  if (codes == DType::Int8 || codes == DType::UInt8 || codes == DType::Int32) return 10;
  if (codes == DType::Int2 || codes == DType::UInt2) return 25;
  if (codes == DType::Float4E2M1) return 23;
  return isFloat(codes) ? 19 : 21;
}

void checkOnnxRounding(const Graph& graph, NodeId id, std::int64_t opset, Breaches& breaches) {
  const Node& node = graph.nodes[id];
  const auto constantAt = [&](std::size_t input) {
    return input < node.inputs.size() && node.inputs[input] != kNone
               ? graph.values[node.inputs[input]].constant
               : Tensor();
  };
  const Tensor data = constantAt(0);
  const Tensor scale = constantAt(1);
  const Tensor zero = constantAt(2);
  const Tensor& codes = node.op == "DequantizeLinear" && data ? data : zero;
  const std::int64_t block = integerOf(node, "block_size", 0);
  const auto needsOpset = [&](int first, const std::string& what) {
    if (!node.domain.empty() || opset >= first) return false;
    breaches.push_back({id, tr("{} needs opset {}, but the file declares opset {}.", what, first, opset), "",
                        tr("Convert the float model to opset {} or later, and quantize again.", first)});
    return true;
  };
  if (block > 0 && needsOpset(21, tr("A scale for each block"))) return;
  if ((scale.size() > 1 || node.attributes.contains("axis")) &&
      needsOpset(13, tr("A scale for each channel")))
    return;
  if (codes && codes.type() != DType::Float32 &&
      needsOpset(firstOpsetOf(codes.type()), tr("Quantizing to {}", nameOf(codes.type()))))
    return;
  if (node.op == "DequantizeLinear" && data && zero && data.type() != zero.type()) {
    breaches.push_back({id, tr("A zero point must have the type of its codes."),
                        tr("It is {}, and they are {}.", nameOf(zero.type()), nameOf(data.type())),
                        tr("Store the zero point in the codes' type.")});
  }
  if (!data || scale.size() <= 1 || block > 0) return;
  const std::int64_t axis = integerOf(node, "axis", 1);
  if (axis >= -data.rank() && axis < data.rank() && data.dim(axis) == scale.size()) return;
  const auto fitting = std::ranges::find(data.shape(), scale.size());
  breaches.push_back(
      {id, tr("A list of scales must be as long as its axis."),
       node.attributes.contains("axis")
           ? tr("There are {} scales for axis {} of a tensor of {}.", scale.size(), axis,
                formatShape(data.shape()))
           : tr("The node has no axis attribute, so its {} scales go along axis 1 of a tensor of {}.",
                scale.size(), formatShape(data.shape())),
       fitting == data.shape().end() ? tr("Quantize these weights again.")
                                     : tr("Set the node's axis to {}.", fitting - data.shape().begin())});
}

/// TensorFlow Lite's kernels for these fix the scale of their 8-bit results.
struct FixedScale {
  std::string_view op;
  double inverse;
  double signedZeroPoint;
  bool checksZeroPoint;
};
constexpr FixedScale kFixedScales[]{{"SOFTMAX", 256, -128, true},
                                    {"LOGISTIC", 256, -128, false},
                                    {"LOG_SOFTMAX", 16, 127, true},
                                    {"L2_NORMALIZATION", 128, 0, true}};
/// As the kernels allow.
constexpr double kScaleTolerance = 1e-3;

void checkTfLiteNode(const Graph& graph, NodeId id, Breaches& breaches) {
  const Node& node = graph.nodes[id];
  const auto* fixed = std::ranges::find(kFixedScales, node.op, &FixedScale::op);
  if (fixed == std::end(kFixedScales) || node.outputs.empty() || node.outputs[0] == kNone) return;
  const Value& result = graph.values[node.outputs[0]];
  // Its uint8 Softmax takes any scale.
  const bool bound = result.type == DType::Int8 || (result.type == DType::UInt8 && node.op != "SOFTMAX");
  if (!bound || !result.quantization || !result.quantization->perTensor()) return;
  const double scale = result.quantization->scale.item();
  const double zeroPoint = fixed->signedZeroPoint + (result.type == DType::UInt8 ? 128 : 0);
  if (std::abs(scale * fixed->inverse - 1) <= kScaleTolerance &&
      (!fixed->checksZeroPoint || result.quantization->zeroPointAt(0) == zeroPoint))
    return;
  breaches.push_back({id,
                      tr("The result of an 8-bit {} must have the scale 1/{:g} and the zero point {:g}.",
                         node.op, fixed->inverse, zeroPoint),
                      tr("It has 1/{:.4g} and {:g}.", 1 / scale, result.quantization->zeroPointAt(0)),
                      tr("Give it that scale and zero point.")});
}

}  // namespace

std::vector<Breach> findBreaches(const OpenModel& model) {
  const Graph& graph = model.graph();
  const auto opset = model.file->opsets.find("");
  Breaches breaches;
  for (const NodeId id : graph.nodes.ids()) {
    const std::string& op = graph.nodes[id].op;
    if (model.file->format == Format::TfLite) checkTfLiteNode(graph, id, breaches);
    if (model.file->format == Format::Onnx && opset != model.file->opsets.end() &&
        (op == "QuantizeLinear" || op == "DequantizeLinear"))
      checkOnnxRounding(graph, id, opset->second, breaches);
  }
  return breaches;
}

std::vector<Finding> invalidFindings(const OpenModel& model) {
  const Breaches breaches = findBreaches(model);
  std::map<std::string, std::int64_t> counts;
  for (const Breach& breach : breaches) ++counts[breach.rule];
  std::vector<Finding> findings;
  for (const auto& [node, rule, found, advice] : breaches) {
    const std::int64_t count = std::exchange(counts[rule], 0);
    if (count == 0) continue;
    const std::vector<ValueId>& outputs = model.graph().nodes[node].outputs;
    std::vector<std::string> evidence{rule, found,
                                      count > 1 ? tr("Nodes that break this rule: {}.", count) : ""};
    std::erase(evidence, "");
    findings.push_back(
        {.kind = FindingKind::Invalid,
         .severity = Severity::Error,
         .reference = outputs.empty() || outputs[0] == kNone ? "" : model.graph().values[outputs[0]].name,
         .node = node,
         .title = tr("The file is invalid at “{}”, so its runtime refuses it.", model.names.ofNode(node)),
         .evidence = join(evidence, " "),
         .advice = advice,
         .fixes = {{FixKind::Rebuild}}});
  }
  return findings;
}

}  // namespace ql
