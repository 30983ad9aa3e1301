#pragma once

#include "core/analysis/trials/rounding_sites.h"
#include "core/analysis/trials/trials.h"

namespace ql {

/// The task's loss under each rounding alone.
struct SiteLosses {
  std::int64_t samples = 0;    ///< 0 if they could not be measured.
  std::vector<double> losses;  ///< By site.
  std::vector<std::int64_t> measuredAmong;
  Judgement unrounded;  ///< With every rounding taken away.
  double total = 0;     ///< Of all sites, and of what is left without them.

  double shareOf(int site) const { return total > 0 ? losses[site] / total : 0; }
};

/// Runs the model with only a group of its roundings in place, and halves the groups that lose most until a
/// budget of work is spent. Groups that are left whole divide their loss by each rounding's own noise.
SiteLosses measureSiteLosses(const RoundingSites& sites, const Comparison& comparison, Trials& trials);

/// Fills in the comparison's shares, and those of its layers.
void describeShares(const RoundingSites& sites, const SiteLosses& losses, Comparison& comparison);

/// The part of their full budget that shares and settings get.
double careFor(const Comparison& comparison);

}  // namespace ql
