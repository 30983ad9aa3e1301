#include "core/analysis/device/dumped_names.h"

#include <algorithm>

namespace ql {
namespace {

struct NameHit {
  int point = kNone;  ///< kNone for a tensor inside a layer.
  int distance = 0;   ///< From the point's own tensor: that, its codes, or another view of it.
  std::optional<Quantization> codes;
};

bool holdsCodes(const DumpedTensor& tensor) {
  return tensor.rounded || (!tensor.types.empty() && !isFloat(tensor.types[0]));
}

class NameFinder {
 public:
  NameFinder(const PreparedPair& pair, const DevicePoints& points) : pair_(pair), points_(points) {
    for (const Side side : kSides) {
      const Graph& graph = pair.plan(side).graph();
      for (const ValueId id : graph.values.ids()) {
        const std::string& name = graph.values[id].name;
        loose_[side].emplace(looseNameOf(name), id);
        if (name.ends_with(":0")) loose_[side].emplace(looseNameOf(name.substr(0, name.size() - 2)), id);
      }
    }
    for (int index = 0; index < points.size(); ++index)
      ofReference_[points[index].taps.reference.slot] = index;
  }

  /// More than one where the name was mangled beyond telling.
  std::vector<NameHit> find(const DumpedTensor& tensor) const {
    const Graph& file = pair_.plan(Side::Quantized).graph();
    if (tensor.input >= 0 || tensor.output >= 0) {
      const std::vector<ValueId>& ends = tensor.input >= 0 ? file.inputs : file.outputs;
      const std::size_t place = std::max(tensor.input, tensor.output);
      return place < ends.size() ? std::vector{hitAt(Side::Quantized, ends[place])} : std::vector<NameHit>();
    }
    for (const std::string& name : tensor.names) {
      if (name.empty()) continue;
      for (const Side side : {Side::Quantized, Side::Reference}) {
        if (const ValueId id = pair_.plan(side).graph().findValue(name); id != kNone)
          return {hitAt(side, id)};
        if (std::vector<NameHit> hits = looseHits(side, name); !hits.empty()) return hits;
      }
    }
    return {};
  }

  /// Codes under the name of a float input are those of its quantizer.
  NameHit afterRounding(const NameHit& hit) const {
    if (hit.point == kNone || !points_[hit.point].isInput || points_[hit.point].grid) return hit;
    for (int index = 0; index < points_.size(); ++index) {
      const DevicePoint& point = points_[index];
      if (point.isInput && point.grid && point.taps.reference.slot == points_[hit.point].taps.reference.slot)
        return {.point = index, .distance = 1};
    }
    return hit;
  }

 private:
  std::vector<NameHit> looseHits(Side side, const std::string& name) const {
    std::vector<NameHit> hits;
    for (auto [entry, end] = loose_[side].equal_range(looseNameOf(name)); entry != end; ++entry) {
      const NameHit hit = hitAt(side, entry->second);
      if (std::ranges::count(hits, hit.point, &NameHit::point) == 0) hits.push_back(hit);
    }
    return hits;
  }

  NameHit hitAt(Side side, SlotId slot) const {
    const Anatomy& model = pair_.anatomy(side);
    if (model.sighting(slot) == nullptr) return {};
    NameHit hit;
    if (side == Side::Quantized) {
      hit = {.point = points_.at(slot), .codes = model.flow().codesIn(slot)};
      if (hit.point != kNone) hit.distance = points_[hit.point].slot() == slot ? 0 : 1;
    } else if (ofReference_.contains(slot)) {
      hit = {.point = ofReference_.at(slot), .distance = 2};
    }
    const int index = pair_.matching().layerOfSlot[side][slot];
    if (hit.point == kNone && points_.ofLayer(index) != kNone) {
      const Layer& layer = pair_.matching().layers[index];
      const bool isView = model.placeOf(slot) == model.placeOf(layer.taps[side].slot) &&
                          elementCount(model.sighting(slot)->shape) ==
                              elementCount(model.sighting(layer.taps[side].slot)->shape);
      if (isView) hit = {points_.ofLayer(index), hit.codes ? 1 : 3, hit.codes};
    }
    // A name of the reference says nothing of the file where the two were paired by a guess.
    if (side == Side::Reference && hit.point != kNone && points_[hit.point].isLayer &&
        pair_.matching().layers[points_[hit.point].layer].doubtful())
      return {};
    return hit;
  }

  const PreparedPair& pair_;
  const DevicePoints& points_;
  Sided<std::multimap<std::string, ValueId>> loose_;
  std::map<SlotId, int> ofReference_;
};

}  // namespace

DumpedNames matchDumpedNames(const PreparedPair& pair, const DevicePoints& points,
                             const std::vector<DumpedTensor>& tensors) {
  const NameFinder finder(pair, points);
  DumpedNames names;
  std::map<int, std::tuple<bool, int, std::size_t>> ranks;
  for (const DumpedTensor& tensor : tensors) {
    const std::vector<NameHit> hits = finder.find(tensor);
    if (hits.size() != 1) {
      names.unplaced.push_back({tensor.label, hits.empty()
                                                  ? tr("No tensor of the model has this name.")
                                                  : tr("Several tensors would get this file name.")});
      continue;
    }
    const NameHit hit = holdsCodes(tensor) ? finder.afterRounding(hits[0]) : hits[0];
    if (hit.point == kNone || ranks.contains(hit.point)) ++names.inside;
    const std::tuple rank(!tensor.rounded, hit.distance, tensor.names.size());
    if (hit.point == kNone || (ranks.contains(hit.point) && ranks[hit.point] <= rank)) continue;
    ranks[hit.point] = rank;
    names.byPoint[hit.point] = {tensor, hit.codes ? hit.codes : points[hit.point].grid};
  }
  return names;
}

}  // namespace ql
