#include "core/analysis/pair/comparison.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include "core/base/text.h"

namespace ql {

std::string nameOfQuantizer(const Comparison& comparison, int index) {
  const OpenModel& model = *comparison.models.quantized;
  const Quantizer& quantizer = model.quantizers[index];
  const bool isActivation = quantizer.subject == Quantized::Activation;
  NodeId node = quantizer.readers.empty() ? kNone : quantizer.readers.front();
  if (isActivation)
    node = quantizer.tensor == kNone ? kNone : model.graph().values[quantizer.tensor].producer;
  if (const int place = node == kNone ? kNone : comparison.layerOfNode.quantized[node]; place != kNone) {
    const LayerResult& layer = comparison.layers[place];
    if (layer.quantizer == index) return comparison.shortNameOf(layer);
    if (quantizer.subject == Quantized::Bias) return tr("{} (bias)", comparison.shortNameOf(layer));
    if (layer.weights && layer.weights->quantizer == index)
      return tr("{} (weights)", comparison.shortNameOf(layer));
  }
  return quantizer.tensor == kNone ? "" : model.names.ofValue(quantizer.tensor);
}

std::vector<int> worstLayers(const Comparison& comparison, std::size_t count) {
  std::vector<int> layers;
  bool nonFiniteSeen = false;
  for (int index = 0; index < comparison.layers.size(); ++index) {
    const Outcome outcome = comparison.layers[index].own.outcome;
    if (outcome == Outcome::NotMeasured ||
        (outcome == Outcome::Exact && !(comparison.layers[index].share > 0)))
      continue;
    // The layers after the first that is not finite only pass that on.
    if (outcome == Outcome::NonFinite && std::exchange(nonFiniteSeen, true)) continue;
    layers.push_back(index);
  }
  std::ranges::stable_sort(layers, {}, [&](int index) { return comparison.layers[index].own.rank(); });
  std::ranges::stable_sort(layers, std::greater(),
                           [&](int index) { return std::fmax(comparison.layers[index].share, 0); });
  layers.resize(std::min(count, layers.size()));
  return layers;
}

}  // namespace ql
