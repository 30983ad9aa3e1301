#include "views/state/selection.h"
#include <algorithm>

namespace ql {

Selection::Selection(const Documents& documents) : documents_(documents) {
  connect(&documents, &Documents::modelsChanged, this, [this] {
    chosen_ = false;
    moveTo({});
  });
  connect(&documents, &Documents::comparisonChanged, this, &Selection::followComparison);
}

void Selection::followComparison() {
  const auto& comparison = documents_.comparison();
  if (chosen_ || !comparison) return moveTo(place_);
  const auto placed =
      std::ranges::find_if(comparison->findings, [](const Finding& each) { return each.layer != kNone; });
  const std::vector<int> worst = worstLayers(*comparison, 1);
  const int fallback = worst.empty() ? kNone : worst.front();
  moveTo(placeOf(placed != comparison->findings.end() ? placed->layer : fallback, Side::Quantized));
}

Place Selection::placeOf(int layer, Side side) const {
  if (layer == kNone) return {};
  const LayerResult& result = documents_.comparison()->layers[layer];
  return {.side = side, .node = result.mainNode[side], .value = result.values[side]};
}

Place Selection::partner() const { return placeOf(layer_, opposite(place_.side)); }

void Selection::select(Place place) {
  chosen_ = true;
  moveTo(place);
}

void Selection::moveTo(Place place) {
  if (place) {
    const Graph& graph = documents_.model(place.side)->graph();
    if (place.node == kNone) place.node = graph.values[place.value].producer;
    if (place.value == kNone && !graph.nodes[place.node].outputs.empty()) {
      place.value = graph.nodes[place.node].outputs.front();
    }
  }
  const auto before = std::pair(place_, layer_);
  place_ = place;
  layer_ = findLayer();
  if (before != std::pair(place_, layer_)) emit changed();
}

void Selection::selectLayer(int layer, Side side) { select(placeOf(layer, side)); }

int Selection::findLayer() const {
  const auto& comparison = documents_.comparison();
  if (!comparison || !place_) return kNone;
  for (int layer = 0; layer < comparison->layers.size(); ++layer) {
    if (comparison->layers[layer].values[place_.side] == place_.value) return layer;
  }
  return place_.node == kNone ? kNone : comparison->layerOfNode[place_.side][place_.node];
}

bool Selection::selectByName(const std::string& name) {
  for (const bool readable : {false, true}) {
    for (const Side side : kSides) {
      const ModelPtr& model = documents_.model(side);
      if (!model) continue;
      const Graph& graph = model->graph();
      for (const ValueId value : graph.values.ids()) {
        if (name != (readable ? model->names.ofValue(value) : graph.values[value].name)) continue;
        selectValue(side, value);
        return true;
      }
      for (const NodeId node : graph.nodes.ids()) {
        if (name != (readable ? model->names.ofNode(node) : graph.nodes[node].name)) continue;
        selectNode(side, node);
        return true;
      }
    }
  }
  return false;
}

}  // namespace ql
