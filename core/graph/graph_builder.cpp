#include "core/graph/graph_builder.h"

#include <algorithm>
#include <queue>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/graph/name_table.h"

namespace ql {
namespace {

std::vector<ValueId> valuesReadBy(const Node& node) {
  std::vector<ValueId> read = node.inputs;
  read.insert(read.end(), node.implicitInputs.begin(), node.implicitInputs.end());
  std::erase(read, kNone);
  std::ranges::sort(read);
  read.erase(std::ranges::unique(read).begin(), read.end());
  return read;
}

/// Following inputs that still wait, for as many steps as there are nodes, must end on the cycle.
NodeId nodeOnCycle(const Graph& graph, const ById<NodeId, int>& waiting) {
  NodeId node(std::ranges::find_if(waiting, [](int count) { return count > 0; }) - waiting.begin());
  ById<NodeId, bool> seen(graph.nodes.size());
  while (!seen[node]) {
    seen[node] = true;
    for (const ValueId input : valuesReadBy(graph.nodes[node])) {
      const NodeId producer = graph.values[input].producer;
      if (producer != kNone && waiting[producer] > 0) {
        node = producer;
        break;
      }
    }
  }
  return node;
}

}  // namespace

void GraphBuilder::reserve(std::size_t nodes, std::size_t values) {
  graph_.nodes.reserve(nodes);
  graph_.values.reserve(values);
  makeRoomForNames(graph_, values);
}

ValueId GraphBuilder::valueNamed(const std::string& name) {
  makeRoomForNames(graph_, graph_.values.size() + 1);
  ValueId& id = graph_.valuesByName[placeOfName(graph_, name)];
  if (id == kNone) id = graph_.values.add({.name = name});
  return id;
}

ValueId GraphBuilder::addConstant(const std::string& name, Tensor constant) {
  const ValueId id = valueNamed(name);
  value(id).type = constant.type();
  value(id).shape = declaredShapeOf(constant.shape());
  value(id).constant = std::move(constant);
  return id;
}

void GraphBuilder::addNode(Node node) {
  require(graph_.nodes.size() < limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
  for (const auto& [name, attribute] : node.attributes) {
    const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute);
    if (subgraph == nullptr) continue;
    for (const ValueId captured : (*subgraph)->captures) {
      const ValueId outer = valueNamed((*subgraph)->values[captured].name);
      if (std::ranges::count(node.implicitInputs, outer) == 0) node.implicitInputs.push_back(outer);
    }
  }
  graph_.nodes.push_back(std::move(node));
}

std::shared_ptr<const Graph> GraphBuilder::finish(Undefined undefined) {
  linkProducers();
  checkDefinitions(undefined);
  if (sortNodes()) linkProducers();
  return std::make_shared<const Graph>(std::move(graph_));
}

void GraphBuilder::linkProducers() {
  for (Value& each : graph_.values) {
    each.producer = kNone;
    each.consumers.clear();
  }
  for (const NodeId id : graph_.nodes.ids()) {
    for (const ValueId output : graph_.nodes[id].outputs) {
      if (output == kNone) continue;
      require(value(output).producer == kNone && !value(output).constant, "tensor '{}' is defined twice",
              value(output).name);
      value(output).producer = id;
    }
    for (const ValueId input : valuesReadBy(graph_.nodes[id])) value(input).consumers.push_back(id);
  }
}

void GraphBuilder::checkDefinitions(Undefined undefined) {
  ById<ValueId, bool> isInput(graph_.values.size());
  ById<ValueId, bool> isOutput(graph_.values.size());
  for (const ValueId input : graph_.inputs) {
    require(value(input).producer == kNone && !isInput[input], "tensor '{}' is defined twice",
            value(input).name);
    isInput[input] = true;
  }
  for (const ValueId output : graph_.outputs) isOutput[output] = true;
  for (const ValueId id : graph_.values.ids()) {
    const Value& each = value(id);
    const bool defined = each.producer != kNone || each.constant || isInput[id] || !each.unusable.empty();
    if (defined || (each.consumers.empty() && !isOutput[id])) continue;
    require(undefined == Undefined::IsCaptured, "tensor '{}' is used, but nothing defines it", each.name);
    graph_.captures.push_back(id);
  }
}

bool GraphBuilder::sortNodes() {
  ById<NodeId, int> waiting(graph_.nodes.size());
  for (const Value& each : graph_.values) {
    if (each.producer == kNone) continue;
    for (const NodeId consumer : each.consumers) ++waiting[consumer];
  }
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (const NodeId id : waiting.ids()) {
    if (waiting[id] == 0) ready.push(id);
  }
  std::vector<NodeId> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const ValueId output : graph_.nodes[order.back()].outputs) {
      if (output == kNone) continue;
      for (const NodeId consumer : value(output).consumers) {
        if (--waiting[consumer] == 0) ready.push(consumer);
      }
    }
  }
  if (order.size() < graph_.nodes.size()) {
    fail("the graph has a cycle through node '{}'", graph_.labelOf(nodeOnCycle(graph_, waiting)));
  }
  if (std::ranges::is_sorted(order)) return false;
  ById<NodeId, Node> sorted;
  sorted.reserve(order.size());
  for (const NodeId id : order) sorted.push_back(std::move(graph_.nodes[id]));
  graph_.nodes = std::move(sorted);
  return true;
}

}  // namespace ql
