#include "core/analysis/pair/layer_names.h"

#include <set>

namespace ql {

void nameLayers(Comparison& comparison) {
  const OpenModel& model = *comparison.models.reference;
  std::set<std::string> full;
  for (LayerResult& layer : comparison.layers) {
    const NodeId node = layer.mainNode.reference;
    layer.name = node == kNone ? comparison.tensorNameOf(layer, Side::Reference) : model.names.ofNode(node);
    if (full.contains(layer.name)) layer.name = comparison.tensorNameOf(layer, Side::Reference);
    const std::string wanted = layer.name;
    for (int number = 2; !full.insert(layer.name).second; ++number)
      layer.name = fmt::format("{} #{}", wanted, number);
  }
  // "conv1/Conv" says no more than "conv1", where nothing else lies in that scope.
  for (LayerResult& layer : comparison.layers) {
    if (layer.mainNode.reference == kNone) continue;
    const std::string ending = '/' + model.graph().nodes[layer.mainNode.reference].op;
    if (layer.name.size() <= ending.size() || !layer.name.ends_with(ending)) continue;
    const std::string scope = layer.name.substr(0, layer.name.size() - ending.size());
    const auto second = std::next(full.lower_bound(scope + '/'));
    if (!full.contains(scope) && (second == full.end() || !second->starts_with(scope + '/')))
      layer.name = scope;
  }
}

}  // namespace ql
