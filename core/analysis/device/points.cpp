#include "core/analysis/device/points.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ql {
namespace {

/// Against a float model, 20 dB: a layer of eight bits does better.
constexpr double kUnknownRoundingNoise = 1e-2;
/// Runtimes round the data of a product with integer weights to eight bits if that is quicker: 30 dB.
constexpr double kHiddenRoundingNoise = 1e-3;
constexpr double kMostSlack = 0.1;

bool hasIntegerWeights(const LayerResult& layer) {
  return layer.weights && layer.weights->quantizer != kNone;
}

/// Where a scale is chosen at run time, or codes are floats, a device may round quite otherwise and be as
/// good.
double slackOf(const LayerResult& layer, const std::set<NodeId>& roundAtRunTime) {
  if (layer.own.outcome != Outcome::Measured) return kFloatNoise;
  const double twiceAsFar = 4 * std::pow(10, -layer.own.sqnrDb / 10);
  const bool rounds =
      layer.quantizer != kNone ||
      std::ranges::any_of(layer.nodes.quantized, [&](NodeId node) { return roundAtRunTime.contains(node); });
  const bool hasCodes = hasIntegerWeights(layer);
  if (!rounds && !hasCodes) return kFloatNoise;
  return std::clamp(twiceAsFar, hasCodes ? kHiddenRoundingNoise : kFloatNoise,
                    rounds ? kMostSlack : kHiddenRoundingNoise);
}

}  // namespace

DevicePoints::DevicePoints(const PreparedPair& pair, const Comparison* comparison)
    : pair_(pair), ofLayer_(pair.matching().layers.size(), kNone) {
  for (const Sided<SlotId>& slots : pair.adapter().pairs()) {
    const std::optional<TapPair> taps = pairTaps(pair.anatomies(), slots);
    if (taps && pair.measurable(*taps)) (*this)[add(*taps, kNone)].isInput = true;
  }
  std::set<NodeId> roundAtRunTime;
  for (const Quantizer& quantizer : pair.models().quantized->quantizers) {
    if (quantizer.dynamic || quantizer.insideOperator)
      roundAtRunTime.insert(quantizer.readers.begin(), quantizer.readers.end());
  }
  for (int index = 0; index < ofLayer_.size(); ++index) {
    const Layer& layer = pair.matching().layers[index];
    if (!pair.measurable(layer)) continue;
    DevicePoint& point = (*this)[ofLayer_[index] = add(layer, index)];
    point.isLayer = true;
    point.layer = index;
    point.isInput = layer.pair.by == PairedBy::Input && layer.lastStage.quantized == 0;
    if (comparison != nullptr && point.step == 0)
      point.slack = slackOf(comparison->layers[index], roundAtRunTime);
    if (comparison != nullptr && point.step > 0 && point.grid->grid.bits() > 8 &&
        hasIntegerWeights(comparison->layers[index]))
      point.slack = kHiddenRoundingNoise;
  }
  for (const Output& output : pair.matching().outputs) {
    if (!pair.measurable(output)) continue;
    DevicePoint& point = (*this)[add(output, output.layer)];
    if (ofLayer(output.layer) != kNone) point.slack = (*this)[ofLayer(output.layer)].slack;
  }
  for (DevicePoint& point : *this) {
    if (comparison == nullptr) point.slack = kUnknownRoundingNoise;
  }
}

int DevicePoints::add(const TapPair& taps, int layer) {
  const SlotId slot = taps.taps.quantized.slot;
  if (const int known = at(slot); known != kNone && (*this)[known].slot() == slot) return known;
  const Anatomy& model = pair_.anatomy(Side::Quantized);
  DevicePoint point{taps};
  point.layer = layer;
  point.isWhole = !taps.taps.quantized.codes && !isFloat(model.sighting(slot)->type);
  point.grid = taps.taps.quantized.codes;
  const StepId last = model.plan().producerOf(slot, Form::Written);
  if (last != kNone && model.plan().step(last).meaning.role == Role::Dequantize) {
    point.grid = model.flow().quantizationOf(last);
    if (point.grid->scale) point.codes = model.plan().step(last).inputs[0];
  } else if (const Quantization behind = model.flow().quantizationBehind(slot);
             !point.grid && behind.perTensor()) {
    point.grid = behind;
  }
  if (point.grid && !point.grid->scale) point.grid.reset();
  if (point.grid && point.grid->perTensor() && isInteger(point.grid->grid.codeType))
    point.step = std::abs(point.grid->scale.item());
  const int index = static_cast<int>(size());
  ofSlot_[slot] = index;
  if (point.codes != kNone) ofSlot_.emplace(point.codes, index);
  push_back(std::move(point));
  return index;
}

int DevicePoints::at(SlotId slot) const {
  const auto found = ofSlot_.find(slot);
  return found == ofSlot_.end() ? kNone : found->second;
}

DevicePoints::Upstream DevicePoints::upstreamOf(int point, const std::function<bool(int)>& isKnown) const {
  const Plan& plan = pair_.plan(Side::Quantized);
  std::set<int> known;
  std::set<int> skipped;
  std::set<SlotId> visited;
  for (Slots pending{(*this)[point].slot()}; !pending.empty();) {
    const SlotId slot = pending.back();
    pending.pop_back();
    if (slot == kNone || plan.isConstant(slot) || !visited.insert(slot).second) continue;
    if (const int other = at(slot); other != kNone && other != point) {
      if (isKnown(other)) {
        known.insert(other);
        continue;
      }
      const DevicePoint& passed = (*this)[other];
      if (passed.isLayer && !passed.isInput && passed.layer != (*this)[point].layer) skipped.insert(other);
    }
    if (const StepId step = plan.producerOf(slot, Form::Written); step != kNone)
      std::ranges::copy(plan.step(step).inputs, std::back_inserter(pending));
  }
  return {{known.begin(), known.end()}, {skipped.begin(), skipped.end()}};
}

}  // namespace ql
