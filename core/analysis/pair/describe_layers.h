#pragma once

#include "core/analysis/pair/measure.h"

namespace ql {

/// For each layer of the matching.
using WeightResults = std::vector<Boxed<WeightResult>>;
WeightResults compareWeights(const PreparedPair& pair, Progress& progress);

/// Puts a matching and its measurements into the words of the two files: all of a Comparison but
/// its findings and verdict.
Comparison describeLayers(const PreparedPair& pair, Measurements& measurements, const WeightResults& weights,
                          const Progress& progress);

}  // namespace ql
