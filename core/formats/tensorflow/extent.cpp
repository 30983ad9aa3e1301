#include "core/formats/tensorflow/extent.h"

#include <algorithm>

#include "core/formats/tensorflow/attributes.h"

namespace ql::tf {
namespace {

using Links = ById<NodeId, std::vector<NodeId>>;

ById<NodeId, bool> reachedFrom(std::vector<NodeId> pending, const Links& links) {
  ById<NodeId, bool> reached(links.size());
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (reached[id]) continue;
    reached[id] = true;
    pending.insert(pending.end(), links[id].begin(), links[id].end());
  }
  return reached;
}

/// The default signature or, failing that, the first by name that is not TensorFlow's own.
const MetaGraphDef::SignatureEntry* signatureOf(const MetaGraphDef& meta) {
  const MetaGraphDef::SignatureEntry* chosen = nullptr;
  for (const auto& entry : meta.signature_def()) {
    if (entry.key().starts_with("__") || entry.value().outputs().empty()) continue;
    if (entry.key() == "serving_default") return &entry;
    if (chosen == nullptr || entry.key() < chosen->key()) chosen = &entry;
  }
  return chosen;
}

std::vector<Port> outputsOf(const SignatureDef& signature, const FlatGraph& graph) {
  std::map<std::pair<NodeId, int>, Port> ordered;
  for (const auto& output : signature.outputs()) {
    if (output.value().name().empty()) continue;  // A sparse or composite tensor.
    const Port port = graph.find(output.value().name());
    ordered[{port.node, port.output}] = port;
  }
  std::vector<Port> ports;
  ports.reserve(ordered.size());
  for (const auto& [order, port] : ordered) ports.push_back(port);
  return ports;
}

/// Savers and initializers are what no data flows through: they take a file name at most.
ById<NodeId, bool> withoutHousekeeping(const FlatGraph& graph, const Links& before, const Links& after) {
  std::vector<NodeId> sources;
  for (const NodeId id : graph.nodes.ids()) {
    const FlatNode& node = graph.nodes[id];
    const bool isFed = node.op == "Placeholder" && elementTypeOf(node.attribute("dtype").type());
    // Keras sets each weight through a placeholder of its own.
    const bool setsVariable = std::ranges::all_of(
        after[id], [&](NodeId reader) { return graph.nodes[reader].op.starts_with("Assign"); });
    if ((isFed && !setsVariable) || node.op == "IteratorGetNext" || node.op.starts_with("QueueDequeue"))
      sources.push_back(id);
  }
  if (sources.empty()) return ById<NodeId, bool>(graph.nodes.size(), true);
  const ById<NodeId, bool> fed = reachedFrom(sources, after);
  std::vector<NodeId> working;
  for (const NodeId id : fed.ids()) {
    if (fed[id]) working.push_back(id);
  }
  return reachedFrom(working, before);
}

/// The two Identity nodes that tf.cond adds to mark its branches, of which one often stays unread.
bool marksBranch(const FlatGraph& graph, const FlatNode& node) {
  return node.op == "Identity" && !node.inputs.empty() && graph.nodes[node.inputs[0].node].op == "Switch";
}

}  // namespace

bool hasNoOutput(const FlatNode& node) {
  const std::string& op = node.op;
  return op == "NoOp" || op == "Assert" || op == "SaveV2" || op == "MergeV2Checkpoints" ||
         op.starts_with("ResourceApply") || (op.starts_with("Assign") && op.ends_with("VariableOp"));
}

Extent extentOf(const FlatGraph& graph, const MetaGraphDef& meta) {
  Links before(graph.nodes.size());
  Links after(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) {
    for (const Port input : graph.nodes[id].inputs) before[id].push_back(input.node);
  }
  if (const auto* signature = signatureOf(meta)) {
    Extent extent{.outputs = outputsOf(signature->value(), graph), .signature = signature->key()};
    std::vector<NodeId> ends;
    ends.reserve(extent.outputs.size());
    for (const Port output : extent.outputs) ends.push_back(output.node);
    extent.kept = reachedFrom(ends, before);
    if (!ends.empty()) return extent;
  }
  for (const NodeId id : graph.nodes.ids()) {
    before[id].insert(before[id].end(), graph.nodes[id].controls.begin(), graph.nodes[id].controls.end());
    for (const NodeId earlier : before[id]) after[earlier].push_back(id);
  }
  Extent extent{.kept = std::ranges::any_of(graph.nodes, &FlatNode::isVariable)
                            ? withoutHousekeeping(graph, before, after)
                            : ById<NodeId, bool>(graph.nodes.size(), true)};
  for (const NodeId id : graph.nodes.ids()) {
    const FlatNode& node = graph.nodes[id];
    const bool isRead = std::ranges::any_of(after[id], [&](NodeId reader) { return extent.kept[reader]; });
    if (extent.kept[id] && !isRead && !node.inputs.empty() && !hasNoOutput(node) &&
        !marksBranch(graph, node) && !node.op.ends_with("Summary")) {
      extent.outputs.push_back({.node = id});
    }
  }
  return extent;
}

}  // namespace ql::tf
