#pragma once

#include <algorithm>

#include "core/analysis/pair/prepared_pair.h"

namespace ql {

/// An analysis that follows up a comparison matches the models again, and relies on getting the same layers.
inline void requireSameLayers(const PreparedPair& pair, const Comparison& comparison) {
  const auto same = [](const Layer& layer, const LayerResult& result) {
    return layer.taps.quantized.slot == result.values.quantized;
  };
  require(std::ranges::equal(pair.matching().layers, comparison.layers, same),
          "the inputs are no longer those of the comparison: compare again");
}

}  // namespace ql
