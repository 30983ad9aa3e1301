#include "core/graph/branches.h"

#include <algorithm>

#include "core/graph/graph_builder.h"

namespace ql {
namespace {

/// Null if the node has none.
const Graph* branchOf(const Node& node, bool condition) {
  const auto found = node.attributes.find(condition ? "then_branch" : "else_branch");
  const auto* branch =
      found == node.attributes.end() ? nullptr : std::get_if<std::shared_ptr<const Graph>>(&found->second);
  return branch == nullptr ? nullptr : branch->get();
}

bool isDefinedHere(const Value& value) {
  return value.producer != kNone || value.constant || !value.unusable.empty();
}

/// Values find each other by name, as those of a branch find the ones outside it.
void addByName(GraphBuilder& builder, const Graph& graph, Node node) {
  for (auto* list : {&node.inputs, &node.outputs}) {
    for (ValueId& id : *list) id = id == kNone ? kNone : builder.valueNamed(graph.values[id].name);
  }
  node.implicitInputs.clear();
  builder.addNode(std::move(node));
}

void addBranch(GraphBuilder& builder, const Graph& graph, const Node& owner, const Graph& branch) {
  for (const Value& value : branch.values) {
    if (!isDefinedHere(value)) continue;
    const bool isResult = builder.findValue(value.name) != kNone;
    const ValueId id = builder.valueNamed(value.name);
    if (isResult) {
      builder.value(id).constant = value.constant;
    } else {
      builder.value(id) = value;
    }
  }
  for (const Node& node : branch.nodes) addByName(builder, branch, node);
  for (std::size_t index = 0; index < owner.outputs.size(); ++index) {
    if (owner.outputs[index] == kNone) continue;
    const ValueId inner = builder.valueNamed(branch.values[branch.outputs[index]].name);
    const ValueId outer = builder.valueNamed(graph.values[owner.outputs[index]].name);
    if (inner != outer) builder.addNode({.op = "Identity", .inputs = {inner}, .outputs = {outer}});
  }
}

}  // namespace

bool canTakeBranch(const Graph& graph, NodeId node, bool condition, const BranchChoices& others) {
  const Node& owner = graph.nodes[node];
  const Graph* branch = branchOf(owner, condition);
  if (owner.op != "If" || !owner.domain.empty() || branch == nullptr || !branch->inputs.empty() ||
      branch->outputs.size() != owner.outputs.size())
    return false;
  return std::ranges::all_of(branch->values, [&](const Value& value) {
    if (!isDefinedHere(value)) return true;
    // Merged decoders call a branch's results as they call the If's.
    if (const ValueId outer = graph.findValue(value.name); outer != kNone) {
      const auto place = std::ranges::find(owner.outputs, outer);
      return place != owner.outputs.end() &&
             branch->values[branch->outputs[place - owner.outputs.begin()]].name == value.name;
    }
    return std::ranges::none_of(others, [&](const auto& other) {
      return branchOf(graph.nodes[other.first], other.second)->findValue(value.name) != kNone;
    });
  });
}

Model withBranches(const Model& model, const BranchChoices& choices) {
  const Graph& graph = *model.graph;
  GraphBuilder builder(graph.name);
  for (const Value& value : graph.values) builder.value(builder.valueNamed(value.name)) = value;
  for (const ValueId input : graph.inputs) builder.addInput(builder.valueNamed(graph.values[input].name));
  for (const ValueId output : graph.outputs) builder.addOutput(builder.valueNamed(graph.values[output].name));
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    if (choices.contains(id)) {
      addBranch(builder, graph, node, *branchOf(node, choices.at(id)));
    } else {
      addByName(builder, graph, node);
    }
  }
  Model opened = model;
  opened.graph = builder.finish();
  opened.branchesTaken = static_cast<int>(choices.size());
  return opened;
}

}  // namespace ql
