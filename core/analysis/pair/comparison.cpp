#include "core/analysis/pair/comparison.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ql {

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
