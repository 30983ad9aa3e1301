#pragma once

#include "core/analysis/pair/prepared_pair.h"

namespace ql {

/// What the rules ask of each layer's weights. It holds no weights: a rule that fires fetches those.
struct WeightEvidence {
  int layer = kNone;
  const Quantizer* quantizer = nullptr;  ///< Null unless they are on an integer grid with fixed scales.
  /// The error that rounding the reference's weights with the model's own scales would leave.
  double roundingSqnrDb = kUndefined;
  double actualSqnrDb = kUndefined;
  bool differ = false;          ///< The model's weights are no rounding of the reference's.
  std::vector<double> largest;  ///< The reference's largest magnitude in each output channel, unless packed.
  Sided<LinearPart> linear;
};

std::vector<WeightEvidence> gatherWeightEvidence(const PreparedPair& pair, const Comparison& comparison,
                                                 Progress& progress);

}  // namespace ql
