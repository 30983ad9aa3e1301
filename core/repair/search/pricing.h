#pragma once

#include "core/repair/search/sites.h"

namespace ql::repair {

/// What a loss of so many dB weighs. A dB counts much while answers are at stake, and little once they are
/// amply kept.
double harmOf(double lossDb);

/// Weighs a task's loss against what it costs to lower it.
struct Prices {
  Cost base;                   ///< Of the model as it was given.
  std::int64_t baseBytes = 1;  ///< Its size.
  std::int64_t mostBytes = 0;  ///< 0 for no bound.

  /// Lower is better. It counts as harmOf() does.
  double regretOf(double lossDb, const Cost& cost, std::int64_t bytes) const;
};

/// The fixes that are worth their price. `now` is the trial of `recipe`. Sites that are
/// bought off leave the list.
std::vector<Fix> buy(std::vector<Site>& sites, const FloatGraph& graph, Recipe recipe, const Trial& now,
                     const Prices& prices, const std::set<FixKind>& allowed);

}  // namespace ql::repair
