#include "core/analysis/scales/schemes.h"

#include <algorithm>
#include <set>

#include "core/match/data_flow.h"

namespace ql {
namespace {

bool isProductOp(const std::string& op) {
  return op == "Conv" || op == "ConvTranspose" || op == "Gemm" || op == "MatMul";
}

bool comesFromConvolution(const Graph& graph, ValueId value) {
  const NodeId producer = value == kNone ? kNone : graph.values[value].producer;
  return producer != kNone && graph.nodes[producer].op == "Conv";
}

/// It fuses a convolution with its residual Add and its activation, and keeps the rest between such groups
/// in float.
bool tensorRtRounds(const Graph& graph, ValueId value) {
  return std::ranges::any_of(graph.values[value].consumers, [&](NodeId id) {
    const Node& reader = graph.nodes[id];
    if (reader.op != "Add") return isProductOp(reader.op) || reader.op.ends_with("Pool");
    const auto fused = std::ranges::find_if(reader.inputs, [&](ValueId input) {
      return comesFromConvolution(graph, input) && graph.values[input].consumers.size() == 1;
    });
    return fused != reader.inputs.end() && *fused != value;
  });
}

/// quantize_static rounds what these operators read and give, and lets a range stand in for a clamp.
bool onnxRuntimeRounds(const Graph& graph, ValueId value) {
  static const std::set<std::string> kQuantized{"Add",
                                                "ArgMax",
                                                "AveragePool",
                                                "BatchNormalization",
                                                "Clip",
                                                "Concat",
                                                "GlobalAveragePool",
                                                "InstanceNormalization",
                                                "LayerNormalization",
                                                "LeakyRelu",
                                                "MaxPool",
                                                "Mul",
                                                "Pad",
                                                "Relu",
                                                "Resize",
                                                "Sigmoid",
                                                "Softmax",
                                                "Split"};
  const auto quantizes = [&](NodeId id) {
    return id != kNone && (isProductOp(graph.nodes[id].op) || kQuantized.contains(graph.nodes[id].op));
  };
  const Value& tensor = graph.values[value];
  return clampAfter(graph, value) == nullptr &&
         (quantizes(tensor.producer) || std::ranges::any_of(tensor.consumers, quantizes));
}

}  // namespace

bool hasFloatWeights(const Plan& plan, const Node& node) {
  if (!isProductOp(node.op) || node.inputs.size() < 2) return false;
  const Tensor weights = constantOrAbsent(plan, node.inputs[1]);
  return weights.rank() >= 2 && weights.size() > 0 && isFloat(weights.type());
}

const Node* clampAfter(const Graph& graph, ValueId value) {
  const std::vector<NodeId>& readers = graph.values[value].consumers;
  if (readers.size() != 1 || std::ranges::count(graph.outputs, value) > 0) return nullptr;
  const Node& reader = graph.nodes[readers[0]];
  const bool clamps = (reader.op == "Relu" || reader.op == "Clip") && !reader.outputs.empty();
  return clamps && !reader.inputs.empty() && reader.inputs[0] == value ? &reader : nullptr;
}

bool schemeRounds(SideFile::Scheme scheme, const Plan& plan, ValueId value) {
  const Graph& graph = plan.graph();
  if (scheme != SideFile::Scheme::AsListed) {
    if (plan.isConstant(value)) return false;
    return scheme == SideFile::Scheme::TensorRt ? tensorRtRounds(graph, value)
                                                : onnxRuntimeRounds(graph, value);
  }
  // Simulators list the bounds of a Clip, which no device rounds.
  const std::vector<NodeId>& readers = graph.values[value].consumers;
  return readers.empty() || !std::ranges::all_of(readers, [&](NodeId id) {
           return graph.nodes[id].op == "Clip" && !graph.nodes[id].inputs.empty() &&
                  graph.nodes[id].inputs[0] != value;
         });
}

std::string assumptionsOf(SideFile::Scheme scheme) {
  if (scheme == SideFile::Scheme::TensorRt) {
    return tr(
        "The file has ranges but no scheme, so the figures are an estimate. TensorRT's is taken: symmetric "
        "int8 into each convolution, matrix product and pool, and weights per channel. Its builder may keep "
        "some layers in float.");
  }
  if (scheme == SideFile::Scheme::OnnxRuntime) {
    return tr(
        "The file has ranges but no scheme, so the figures are an estimate. The default of quantize_static "
        "is taken: asymmetric int8 activations, and symmetric int8 weights with one scale for each tensor.");
  }
  return {};
}

}  // namespace ql
