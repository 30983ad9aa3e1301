#include "core/request/saved/outline.h"

#include <algorithm>

#include "core/base/error.h"

namespace ql {
namespace {

ValueId firstOutputOf(const Node& node) {
  const auto found = std::ranges::find_if(node.outputs, [](ValueId output) { return output != kNone; });
  return found == node.outputs.end() ? kNone : *found;
}

std::vector<QuantizerKey> quantizerKeysOf(const OpenModel& model) {
  std::vector<QuantizerKey> keys;
  keys.reserve(model.quantizers.size());
  std::map<std::pair<ValueId, Quantized>, std::int64_t> seen;
  for (const Quantizer& quantizer : model.quantizers) {
    keys.push_back({quantizer.tensor == kNone ? "" : model.graph().values[quantizer.tensor].name,
                    quantizer.subject, seen[{quantizer.tensor, quantizer.subject}]++});
  }
  return keys;
}

/// From the ids of an outline to those of the model.
class Renumbering {
 public:
  Renumbering(const Graph& outline, const Graph& graph) : outline_(outline), graph_(graph) {
    for (const NodeId id : graph.nodes.ids()) {
      if (firstOutputOf(graph.nodes[id]) == kNone) withoutOutput_.emplace(graph.nodes[id].name, id);
    }
  }

  ValueId findValue(ValueId id) const { return graph_.findValue(outline_.values[id].name); }

  NodeId findNode(NodeId id) const {
    const Node& node = outline_.nodes[id];
    NodeId found = kNone;
    if (node.outputs.empty()) {
      if (withoutOutput_.contains(node.name)) found = withoutOutput_.at(node.name);
    } else if (const ValueId output = findValue(node.outputs[0]); output != kNone) {
      found = graph_.values[output].producer;
    }
    return found != kNone && graph_.nodes[found].op == node.op ? found : kNone;
  }

  void value(ValueId& id) const {
    if (id == kNone) return;
    require(findValue(id) != kNone, "there is no tensor '{}'", outline_.values[id].name);
    id = findValue(id);
  }

  void node(NodeId& id) const {
    if (id == kNone) return;
    require(findNode(id) != kNone, "there is no node '{}'", outline_.labelOf(id));
    id = findNode(id);
  }

 private:
  const Graph& outline_;
  const Graph& graph_;
  std::map<std::string, NodeId> withoutOutput_;
};

void renumberSide(const Comparison& outlined, Side side, Comparison& comparison) {
  const Graph& graph = comparison.models[side]->graph();
  const Renumbering renumber(outlined.models[side]->graph(), graph);
  for (LayerResult& layer : comparison.layers) {
    renumber.value(layer.values[side]);
    renumber.node(layer.mainNode[side]);
    for (NodeId& node : layer.nodes[side]) renumber.node(node);
  }
  for (OutputResult& output : comparison.outputs) renumber.value(output.values[side]);
  for (Unmatched& unmatched : comparison.unmatched[side]) renumber.node(unmatched.node);
  for (Refusal& refusal : comparison.refusals[side]) renumber.node(refusal.node);
  if (side == Side::Quantized) {
    for (Finding& finding : comparison.findings) renumber.node(finding.node);
  }

  comparison.layerOfNode[side].assign(graph.nodes.size(), kNone);
  for (const NodeId id : outlined.layerOfNode[side].ids()) {
    if (const NodeId node = renumber.findNode(id); node != kNone)
      comparison.layerOfNode[side][node] = outlined.layerOfNode[side][id];
  }
  comparison.shapes[side].assign(graph.values.size(), std::nullopt);
  comparison.types[side].assign(graph.values.size(), std::nullopt);
  for (const ValueId id : outlined.shapes[side].ids()) {
    const ValueId value = renumber.findValue(id);
    if (value == kNone) continue;
    comparison.shapes[side][value] = outlined.shapes[side][id];
    comparison.types[side][value] = outlined.types[side][id];
  }
}

void findQuantizersByKey(const std::vector<LayerQuantizers>& wanted, Comparison& comparison) {
  std::map<std::tuple<std::string, Quantized, std::int64_t>, int> indices;
  int next = 0;
  for (const auto& [tensor, subject, occurrence] : quantizerKeysOf(*comparison.models.quantized))
    indices.emplace(std::tuple(tensor, subject, occurrence), next++);
  const auto indexOf = [&](const std::optional<QuantizerKey>& key) -> int {
    if (!key) return kNone;
    const auto found = indices.find({key->tensor, key->subject, key->occurrence});
    require(found != indices.end(), "there is no quantizer of '{}'", key->tensor);
    return found->second;
  };
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    LayerResult& layer = comparison.layers[index];
    layer.quantizer = indexOf(wanted[index].result);
    if (layer.weights) layer.weights->quantizer = indexOf(wanted[index].weights);
  }
}

}  // namespace

Outline outlineOf(const OpenModel& model) {
  const Graph& graph = model.graph();
  Outline outline{model.file->path, model.file->format, model.file->fileBytes};
  for (const ValueId id : graph.values.ids())
    outline.tensors.push_back({graph.values[id].name, model.names.ofValue(id)});
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    outline.nodes.push_back({node.name, model.names.ofNode(id), node.op, firstOutputOf(node)});
  }
  return outline;
}

ModelPtr standInFor(const Outline& outline) {
  const auto graph = std::make_shared<Graph>();
  ById<ValueId, std::string> valueNames;
  ById<NodeId, std::string> nodeNames;
  for (const Outline::Tensor& tensor : outline.tensors) {
    graph->values.push_back({.name = tensor.name});
    valueNames.push_back(tensor.shortName);
  }
  for (const Outline::Node& node : outline.nodes) {
    graph->nodes.push_back({.name = node.name, .op = node.op});
    if (node.output != kNone) graph->nodes.back().outputs = {node.output};
    nodeNames.push_back(node.shortName);
  }
  const Model file{
      .path = outline.path, .format = outline.format, .fileBytes = outline.fileBytes, .graph = graph};
  return std::make_shared<const OpenModel>(
      OpenModel{.file = std::make_shared<const Model>(file),
                .plan = std::make_shared<const Plan>(graph),
                .names = ReadableNames(std::move(valueNames), std::move(nodeNames))});
}

OutlinedComparison detachFromModels(const Comparison& comparison) {
  const auto detached = std::make_shared<Comparison>(comparison);
  for (const Side side : kSides) detached->models[side] = standInFor(outlineOf(*comparison.models[side]));
  const std::vector<QuantizerKey> keys = quantizerKeysOf(*comparison.models.quantized);
  const auto takeKey = [&](int& index) {
    return index == kNone ? std::nullopt : std::optional(keys[std::exchange(index, kNone)]);
  };
  OutlinedComparison outlined{detached};
  for (LayerResult& layer : detached->layers) {
    outlined.quantizers.push_back(
        {takeKey(layer.quantizer), layer.weights ? takeKey(layer.weights->quantizer) : std::nullopt});
  }
  return outlined;
}

std::shared_ptr<const Comparison> attachToModels(const OutlinedComparison& outlined,
                                                 const Sided<ModelPtr>& models) {
  const auto comparison = std::make_shared<Comparison>(*outlined.comparison);
  comparison->models = models;
  for (const Side side : kSides)
    inContext(models[side]->file->path, [&] { renumberSide(*outlined.comparison, side, *comparison); });
  inContext(models.quantized->file->path, [&] { findQuantizersByKey(outlined.quantizers, *comparison); });
  return comparison;
}

}  // namespace ql
