#include "core/analysis/scales/fold_batch_norms.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/scales/graph_copy.h"
#include "core/match/data_flow.h"
#include "core/match/weights.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The batch norm that alone reads this convolution, if all that folding needs is constant; else kNone.
NodeId foldableBatchNormAfter(const Plan& plan, const Node& conv) {
  const Graph& graph = plan.graph();
  if (conv.op != "Conv" || conv.inputs.size() < 2 || conv.outputs.size() != 1 || conv.outputs[0] == kNone)
    return kNone;
  const std::vector<NodeId>& readers = graph.values[conv.outputs[0]].consumers;
  if (readers.size() != 1 || std::ranges::count(graph.outputs, conv.outputs[0]) > 0) return kNone;
  const Node& norm = graph.nodes[readers[0]];
  if (norm.op != "BatchNormalization" || norm.inputs.size() != 5 || norm.outputs.size() != 1 ||
      norm.outputs[0] == kNone)
    return kNone;
  const Tensor weights = constantOrAbsent(plan, conv.inputs[1]);
  if (weights.rank() < 3 || !isFloat(weights.type())) return kNone;
  std::vector<ValueId> lists(norm.inputs.begin() + 1, norm.inputs.end());
  if (conv.inputs.size() > 2 && conv.inputs[2] != kNone) lists.push_back(conv.inputs[2]);
  const bool fits = std::ranges::all_of(
      lists, [&](ValueId id) { return constantOrAbsent(plan, id).size() == weights.dim(0); });
  return fits && weights.size() > 0 ? readers[0] : kNone;
}

Node foldedConvolution(const Plan& plan, const Node& conv, const Node& norm, GraphCopy& copy) {
  const Graph& graph = plan.graph();
  const auto list = [&](int input) { return plan.constant(norm.inputs[input]).toDoubles(); };
  const double epsilon = plan.step(plan.producerOf(norm.outputs[0], Form::Canonical)).meaning.epsilon;
  const ValueId oldBias = conv.inputs.size() > 2 ? conv.inputs[2] : kNone;
  std::vector<double> factors = list(1);
  std::vector<double> bias = list(2);
  const std::vector<double> mean = list(3);
  const std::vector<double> variance = list(4);
  for (std::int64_t c = 0; c < factors.size(); ++c) {
    factors[c] /= std::sqrt(variance[c] + epsilon);
    bias[c] += ((oldBias == kNone ? 0 : plan.constant(oldBias).at(c)) - mean[c]) * factors[c];
  }
  const Tensor weights = plan.constant(conv.inputs[1]);
  // A side file knows the changed weights under their old names.
  const auto replace = [&](ValueId old, const std::string& fallback, const Tensor& values) {
    const bool keepsName =
        old != kNone && graph.values[old].constant && graph.values[old].consumers.size() == 1;
    return copy.builder().addConstant(keepsName ? graph.values[old].name : copy.freshName(fallback),
                                      cast(values, weights.type()));
  };
  Node folded = conv;
  folded.inputs = {copy.value(conv.inputs[0]),
                   replace(conv.inputs[1], conv.name + ".weight", scaleChannels(toFloat(weights), factors)),
                   replace(oldBias, conv.name + ".bias", Tensor::list(bias))};
  folded.outputs = {copy.value(norm.outputs[0])};
  return folded;
}

}  // namespace

FoldedGraph foldBatchNorms(const Plan& plan, const std::function<bool(const Node& batchNorm)>& wanted) {
  const Graph& graph = plan.graph();
  FoldedGraph result;
  GraphCopy copy(graph);
  ById<NodeId, bool> folded(graph.nodes.size());
  ById<NodeId, bool> refused(graph.nodes.size());
  for (const Refusal& refusal : plan.refusals()) refused[refusal.node] = true;
  for (const NodeId id : graph.nodes.ids()) {
    if (folded[id]) continue;
    const Node& node = graph.nodes[id];
    const NodeId norm = foldableBatchNormAfter(plan, node);
    if (norm == kNone || refused[norm] || !wanted(graph.nodes[norm])) {
      copy.builder().addNode(copy.node(node));
      continue;
    }
    folded[norm] = true;
    result.renamed[graph.values[node.outputs[0]].name] = graph.values[graph.nodes[norm].outputs[0]].name;
    copy.builder().addNode(foldedConvolution(plan, node, graph.nodes[norm], copy));
  }
  result.graph = copy.finish();
  return result;
}

}  // namespace ql
