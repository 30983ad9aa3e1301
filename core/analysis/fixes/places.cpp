#include "core/analysis/fixes/places.h"

#include <numeric>
#include <set>
#include "core/base/text.h"

namespace ql {

Fix fixAt(const Comparison& comparison, FixKind kind, const std::vector<int>& layers) {
  Fix fix{kind};
  std::set<ValueId> named;
  for (const int index : layers) {
    const LayerResult& layer = comparison.layers[index];
    if (named.insert(layer.values.reference).second)
      fix.tensors.push_back(comparison.nameOf(layer, Side::Reference));
  }
  return fix;
}

std::string placesOf(const Fix& fix, const Comparison& comparison) {
  constexpr std::size_t kPlacesNamed = 3;
  const OpenModel& model = *comparison.models.reference;
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const std::string& tensor : fix.tensors) {
    const ValueId id = model.graph().findValue(tensor);
    const NodeId node = id == kNone ? kNone : model.graph().values[id].producer;
    const int layer = node == kNone ? kNone : comparison.layerOfNode.reference[node];
    std::string name = id == kNone ? tensor : model.names.ofValue(id);
    if (layer != kNone) name = comparison.shortNameOf(comparison.layers[layer]);
    if (seen.insert(name).second && names.size() < kPlacesNamed) names.push_back(name);
  }
  const std::string listed = join(names, ", ");
  return seen.size() > names.size() ? tr("{} and {} more", listed, seen.size() - names.size()) : listed;
}

FixPlaces::FixPlaces(const Comparison& comparison) {
  for (int index = 0; index < comparison.layers.size(); ++index)
    layers_.emplace(comparison.nameOf(comparison.layers[index], Side::Reference), index);
}

std::vector<int> FixPlaces::layersOf(const Fix& fix) const {
  std::vector<int> found(fix.tensors.empty() ? layers_.size() : 0);
  std::iota(found.begin(), found.end(), 0);
  for (const std::string& name : fix.tensors) {
    for (auto [layer, end] = layers_.equal_range(name); layer != end; ++layer) found.push_back(layer->second);
  }
  return found;
}

}  // namespace ql
