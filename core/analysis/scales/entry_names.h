#pragma once

#include "core/formats/scales/side_file.h"
#include "core/runtime/plan.h"

namespace ql {

/// Where a rounding goes in a graph.
struct RoundingPlace {
  ValueId value = kNone;
  NodeId reader = kNone;  ///< If only this node sees it.

  auto operator<=>(const RoundingPlace&) const = default;
};

/// One for each entry; without a value where its name fits nothing. `renamed` is that of FoldedGraph.
std::vector<RoundingPlace> findEntryPlaces(const Plan& plan, const std::vector<ScaleEntry>& entries,
                                           const std::map<std::string, std::string>& renamed);

}  // namespace ql
