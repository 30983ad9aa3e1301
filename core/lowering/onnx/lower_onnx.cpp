#include "core/lowering/onnx/lower_onnx.h"

#include <algorithm>

#include "core/lowering/onnx/inner_graphs.h"

namespace ql {
namespace onnx_ops {
namespace {

/// Tools often use a vendor's domain without importing it, and runtimes let that pass.
std::int64_t opsetOf(const Scope& scope, const std::string& domain) {
  for (const auto* opsets : {&scope.opsets, &scope.model.opsets}) {
    if (opsets->contains(domain)) return opsets->at(domain);
  }
  return 1;
}

void lowerNode(NodeLowering& n, const Scope& scope) {
  const Node& node = n.node();
  require(node.inFunctions().attributeReferences.empty(),
          "an attribute refers to a caller's, but the node is in no function");
  if (const ModelFunction* function = scope.model.functionCalledBy(node))
    return lowerCall(n, *function, scope);
  const auto entry = operatorTable().find({node.domain, node.op});
  if (entry == operatorTable().end()) {
    if (node.domain.empty()) refuse("this operator is not supported");
    refuse("this operator of domain '{}' is not supported", node.domain);
  }
  const Operators& rows = entry->second;
  const std::int64_t opset = opsetOf(scope, node.domain);
  const auto later = std::ranges::upper_bound(rows, opset, {}, &Operator::since);
  if (later == rows.begin())
    refuse("this operator is supported from opset {} on, but the model has opset {}", later->since, opset);
  const Operator& row = *std::prev(later);
  if (row.lowerNested != nullptr) return row.lowerNested(n, scope);
  row.lower(n);
}

}  // namespace

const std::map<std::pair<std::string, std::string>, Operators>& operatorTable() {
  static const auto table = [] {
    std::map<std::pair<std::string, std::string>, Operators> all;
    for (const auto family : {attentionOperators,
                              blockQuantizedOperators,
                              controlFlowOperators,
                              elementwiseOperators,
                              fusedTransformerOperators,
                              indexingOperators,
                              layerOperators,
                              mathematicsOperators,
                              movementOperators,
                              normalizationOperators,
                              orderedQuantizedOperators,
                              quantizedOperators,
                              quantizedProductOperators,
                              recurrentOperators,
                              reductionOperators,
                              sequenceOperators,
                              sourceOperators,
                              visionOperators,
                              qonnxOperators,
                              quarkOperators,
                              tensorRtOperators,
                              randomOperators}) {
      for (const Operator& row : family()) {
        Operators& rows = all[{row.domain, row.op}];
        rows.insert(std::ranges::upper_bound(rows, row.since, {}, &Operator::since), row);
      }
    }
    return all;
  }();
  return table;
}

std::shared_ptr<const Plan> lowerInScope(std::shared_ptr<const Graph> graph, const Scope& scope) {
  return lowerGraph(std::move(graph), [&](NodeLowering& n) { lowerNode(n, scope); });
}

}  // namespace onnx_ops

std::shared_ptr<const Plan> lowerOnnxModel(const Model& model) {
  return onnx_ops::lowerInScope(model.graph, {model, model.opsets});
}

std::vector<OnnxOperator> onnxOperators() {
  std::vector<OnnxOperator> all;
  for (const auto& [key, rows] : onnx_ops::operatorTable())
    all.push_back({key.first, key.second, rows[0].since});
  return all;
}

}  // namespace ql
