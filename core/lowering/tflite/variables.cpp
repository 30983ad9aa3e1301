#include <algorithm>

#include "core/graph/tflite_variables.h"
#include "core/lowering/tflite/lower_tflite.h"
#include "core/lowering/tflite/operators.h"
#include "core/runtime/execution.h"

/// Resource variables. Each sample starts from what CALL_ONCE gives them.
namespace ql::tflite {
namespace {

using GraphPtr = std::shared_ptr<const Graph>;

std::string variableNamedBy(const Graph& graph, const Node& node) {
  const NodeId handle =
      node.inputs.empty() || node.inputs[0] == kNone ? kNone : graph.values[node.inputs[0]].producer;
  if (handle == kNone || graph.nodes[handle].op != "VAR_HANDLE")
    refuse("variables inside a branch or a loop are not supported");
  return tfLiteVariableOf(graph.nodes[handle]);
}

bool assignsInside(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const auto& entry) {
    const auto* inner = std::get_if<GraphPtr>(&entry.second);
    return inner != nullptr && std::ranges::any_of((*inner)->nodes, [](const Node& each) {
             return each.op == "ASSIGN_VARIABLE" || assignsInside(each);
           });
  });
}

Tensor initialValueOf(const std::string& variable, const Graph& graph) {
  for (const Node& call : graph.nodes) {
    if (call.op != "CALL_ONCE" || !call.attributes.contains("init_subgraph")) continue;
    const auto* start = std::get_if<GraphPtr>(&call.attributes.at("init_subgraph"));
    if (start == nullptr) continue;
    for (const NodeId id : (*start)->nodes.ids().reversed()) {
      const Node& node = (*start)->nodes[id];
      const bool assigns = node.op == "ASSIGN_VARIABLE" && node.inputs.size() == 2 && node.inputs[1] != kNone;
      if (!assigns || variableNamedBy(**start, node) != variable) continue;
      if (const Tensor& stored = (*start)->values[node.inputs[1]].constant) return stored;
      return runPlan(*lowerTfLite({.graph = *start}), {}, {node.inputs[1]})[0];
    }
  }
  fail("the variable is read before anything gives it a value");
}

/// The reader has linked it to what was last assigned, if anything was.
void readVariable(NodeLowering& n) {
  n.input();
  const std::string variable = variableNamedBy(n.graph(), n.node());
  for (const Node& node : n.graph().nodes) {
    if (node.op != "CALL_ONCE" && assignsInside(node))
      refuse("variables inside a branch or a loop are not supported");
  }
  const std::vector<ValueId>& assigned = n.node().implicitInputs;
  emitIdentity(n, assigned.empty() ? n.constant(initialValueOf(variable, n.graph())) : SlotId(assigned[0]),
               n.output());
}

void variableHandle(NodeLowering& n) {
  n.ignore({"container", "shared_name"});
  n.emit({.op = "Constant", .role = Role::Describe}, {}, n.output(),
         [](const Tensors& /*in*/) { return Tensor::scalar(std::int32_t{0}); });
}

}  // namespace

OperatorTable variableOperators() {
  return {
      {"CALL_ONCE", [](NodeLowering& n) { n.ignore({"init_subgraph"}); }},
      {"VAR_HANDLE", variableHandle},
      {"READ_VARIABLE", readVariable},
      {"ASSIGN_VARIABLE", [](NodeLowering& n) { n.inputs(2, 2); }},
  };
}

}  // namespace ql::tflite
