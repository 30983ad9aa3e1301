#pragma once

#include <vector>

namespace ql::layout {

/// A small graph whose ranks are settled: every tie joins one rank to the next.
struct RankedGraph {
  struct Member {
    int rank = 0;  ///< From 0.
    double width = 0;
  };
  struct Tie {
    int upper = 0;
    int lower = 0;
    int weight = 1;  ///< The heavier, the straighter.
  };
  std::vector<Member> members;
  std::vector<Tie> ties;
};

/// The x of each member's centre, as Graphviz's dot orders and spaces them, at least `gap` apart.
/// Any thread may call: calls take turns, as Graphviz keeps global state. It cannot be cancelled.
std::vector<double> placeWithDot(const RankedGraph& graph, double gap);

}  // namespace ql::layout
