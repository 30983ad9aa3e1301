#pragma once

#include "core/layout/geometry.h"

/// Sizes in, geometry out: lays a directed graph out from top to bottom, in time linear in its size.
namespace ql::layout {

struct Box {
  double width = 0;
  double height = 0;
  double above = 0;  ///< Room that is kept free of other boxes and of bends.
  double below = 0;
};

/// Between two different boxes. Links may be parallel, and may form cycles.
struct Link {
  int from = 0;
  int to = 0;
};

struct Arrangement {
  std::vector<Rect> boxes;
  /// By link; none passes through a box. Far links from one box share a lane beside the graph, and each
  /// route but the first starts where the one before it leaves that lane.
  std::vector<Route> routes;
};

/// The longest path runs straight down near x = 0. Calls throwIfCancelled() as it goes.
Arrangement arrange(const std::vector<Box>& boxes, const std::vector<Link>& links);

}  // namespace ql::layout
