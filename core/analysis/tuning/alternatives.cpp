#include <algorithm>

#include <cmath>
#include <set>
#include "core/analysis/tuning/what_if.h"
#include "core/base/error.h"

namespace ql {
namespace {

bool canBeTriedIn(const Comparison& comparison, const LayerResult& layer, int quantizer) {
  const Quantizer& chosen = comparison.models.quantized->quantizers.at(quantizer);
  if (layer.own.outcome == Outcome::NotMeasured) return false;
  if (chosen.subject == Quantized::Weight) return layer.weights && layer.weights->quantizer == quantizer;
  return chosen.subject == Quantized::Activation && layer.quantizer == quantizer &&
         (chosen.step != kNone || layer.mainNode.quantized == kNone);
}

int layerOf(const Comparison& comparison, int quantizer) {
  for (int index = 0; index < comparison.layers.size(); ++index) {
    if (canBeTriedIn(comparison, comparison.layers[index], quantizer)) return index;
  }
  return kNone;
}

std::vector<Alternative> usualAlternatives(const WhatIfChoices& choices) {
  std::vector<Alternative> all;
  const auto add = [&](auto change) {
    Alternative alternative = choices.present;
    change(alternative);
    if (alternative != choices.present && std::ranges::count(all, alternative) == 0)
      all.push_back(alternative);
  };
  using enum RangeMethod;
  for (const RangeMethod method : {MinMax, LeastSquares, KlDivergence, Percentile})
    add([&](Alternative& a) { a.range = method; });
  add([](Alternative& a) { std::tie(a.symmetric, a.range) = std::pair(!a.symmetric, MinMax); });
  add([](Alternative& a) { std::tie(a.powerOfTwo, a.range) = std::pair(!a.powerOfTwo, MinMax); });
  if (choices.perChannel)
    add([](Alternative& a) { std::tie(a.perChannel, a.range) = std::pair(!a.perChannel, MinMax); });
  for (const int bits : {4, 6, 8, 16}) add([&](Alternative& a) { a.bits = bits; });
  for (const int bits : {8, 16}) {
    if (choices.multiplier) add([&](Alternative& a) { a.multiplierBits = bits; });
    if (choices.sharedGrid) add([&](Alternative& a) { a.sharedGridBits = bits; });
  }
  return all;
}

}  // namespace

std::vector<std::pair<int, double>> rankedQuantizers(const Comparison& comparison) {
  std::vector<std::pair<int, double>> ranked;
  for (const LayerResult& layer : comparison.layers) {
    const auto add = [&](int quantizer, double share) {
      if (quantizer != kNone && canBeTriedIn(comparison, layer, quantizer))
        ranked.emplace_back(quantizer, share);
    };
    add(layer.quantizer, std::max(layer.share - std::fmax(layer.weightShare, 0), 0.0));
    if (layer.weights) add(layer.weights->quantizer, layer.weightShare);
  }
  std::set<int> seen;
  std::erase_if(ranked, [&](const auto& entry) { return !seen.insert(entry.first).second; });
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& entry) { return std::fmax(entry.second, 0); });
  return ranked;
}

int findQuantizer(const Comparison& comparison, const std::string& name) {
  const OpenModel& model = *comparison.models.quantized;
  for (int index = 0; index < model.quantizers.size(); ++index) {
    const ValueId tensor = model.quantizers[index].tensor;
    if (tensor == kNone || (name != model.graph().values[tensor].name && name != model.names.ofValue(tensor)))
      continue;
    if (layerOf(comparison, index) != kNone) return index;
  }
  for (const LayerResult& layer : comparison.layers) {
    for (const Side side : kSides) {
      const bool named = name == comparison.nameOf(layer, side) ||
                         name == comparison.tensorNameOf(layer, side) ||
                         name == comparison.shortNameOf(layer);
      if (named && layer.quantizer != kNone) return layer.quantizer;
      if (layer.weights && layer.weights->quantizer != kNone && name == layer.weights->names[side])
        return layer.weights->quantizer;
    }
  }
  fail("no measured layer or weight with a quantizer is named '{}'", name);
}

WhatIfChoices whatIfChoices(const Comparison& comparison, int quantizer) {
  WhatIfChoices choices{.layer = layerOf(comparison, quantizer)};
  if (choices.layer == kNone) return choices;
  const OpenModel& model = *comparison.models.quantized;
  const Quantizer& chosen = model.quantizers[quantizer];
  const Quantization& given = chosen.quantization;
  const LayerResult& layer = comparison.layers[choices.layer];
  const bool isWeight = chosen.subject == Quantized::Weight;
  choices.present = {.bits = std::clamp(given.grid.bits(), 2, 32),
                     .symmetric = chosen.symmetric(),
                     .powerOfTwo = chosen.powerOfTwo(),
                     .perChannel = given.scale.size() > 1};
  choices.perChannel = isWeight || layer.channelAxis != kNone;

  const NodeId node = layer.mainNode.quantized;
  const auto fixedInputs = std::ranges::count_if(model.quantizers, [&](const Quantizer& each) {
    return each.subject == Quantized::Activation && each.quantization.perTensor() &&
           std::ranges::count(each.readers, node) > 0;
  });
  const bool adds = std::ranges::any_of(
      model.plan->steps(), [&](const Step& step) { return step.node == node && step.meaning.op == "Add"; });
  const bool fixedWeights = layer.weights && layer.weights->quantizer != kNone &&
                            model.quantizers[layer.weights->quantizer].quantization.scale &&
                            model.quantizers[layer.weights->quantizer].quantization.grid.blockSize == 0;
  choices.multiplier = !isWeight && fixedInputs > 0 && fixedWeights;
  choices.sharedGrid = !isWeight && fixedInputs >= 2 && adds;
  choices.usual = usualAlternatives(choices);
  return choices;
}

}  // namespace ql
