#pragma once

#include "core/kernels/fitting/input_moments.h"
#include "core/repair/fitting/bench.h"
#include "core/repair/plain/recipe.h"
#include "core/stats/channel_spread.h"

namespace ql::repair {

/// What the float graph computes on all specimens, fold by fold.
struct Calibration {
  /// One for each fold; none for a value that no version rounds.
  ById<ValueId, std::vector<ChannelSpread>> spreads;
  /// By product: of the folds that are fitted on, then of all. Without rows where weights cannot be fitted.
  std::vector<std::array<InputMoments, 2>> moments;
};

Calibration calibrate(const FloatGraph& graph, const Recipe& recipe, const Bench& bench);

}  // namespace ql::repair
