#pragma once

#include "core/repair/search/workshop.h"

namespace ql::repair {

/// One rounding of a recipe that could be bought off.
struct Site {
  enum class Subject : std::uint8_t { Tensor, Weights, Half };
  Subject subject = Subject::Tensor;
  /// The tensor, or the result of the node. A tensor that is only moved on comes with those that it becomes.
  std::vector<ValueId> values;
  double loss = 0;  ///< The task's, in a model that has no other rounding.
};

/// Runs the float graph with each rounding alone, from its place on. Largest first. It gives what it has as
/// soon as `stopped` says so.
std::vector<Site> measureSites(Workshop& workshop, const Recipe& recipe,
                               const std::function<bool()>& stopped);

}  // namespace ql::repair
