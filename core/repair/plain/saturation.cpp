#include "core/repair/plain/saturation.h"

#include <algorithm>
#include <set>

#include "core/repair/plain/operator_facts.h"
#include "core/runtime/execution.h"

namespace ql::repair {
namespace {

/// One step of a Sigmoid's 8-bit result.
constexpr double kUnfelt = 1.0 / 256;
constexpr int kStepsPerUnit = 4;
constexpr int kFarthestBend = 16;
constexpr float kFar = 1000;
/// The longest spelling of an activation, GELU by a Tanh, has 8 nodes.
constexpr std::size_t kMostNodes = 10;

/// What other nodes read of the functions of `value` alone. Empty if any reads it as it is.
Slots functionsOf(const Graph& graph, ValueId value) {
  std::set<ValueId> functions{value};
  std::set<NodeId> pending(graph.values[value].consumers.begin(), graph.values[value].consumers.end());
  std::set<ValueId> exits;
  while (!pending.empty()) {
    const Node& node = graph.nodes[pending.extract(pending.begin()).value()];
    const auto isKnown = [&](ValueId id) {
      return id == kNone || functions.contains(id) || graph.values[id].constant.size() == 1;
    };
    if (functions.size() <= kMostNodes && isElementwise(node) && std::ranges::all_of(node.inputs, isKnown)) {
      functions.insert(node.outputs[0]);
      pending.insert(graph.values[node.outputs[0]].consumers.begin(),
                     graph.values[node.outputs[0]].consumers.end());
      continue;
    }
    if (!node.implicitInputs.empty()) return {};
    std::ranges::copy_if(node.inputs, std::inserter(exits, exits.end()),
                         [&](ValueId id) { return functions.contains(id); });
  }
  std::ranges::copy_if(graph.outputs, std::inserter(exits, exits.end()),
                       [&](ValueId id) { return functions.contains(id); });
  return exits.contains(value) ? Slots() : Slots(exits.begin(), exits.end());
}

}  // namespace

Range feltRangeOf(const Plan& plan, ValueId value) {
  const Slots exits = functionsOf(plan.graph(), value);
  if (exits.empty()) return kUnbounded;
  std::vector<float> points{-kFar};
  for (int step = -kFarthestBend * kStepsPerUnit; step <= kFarthestBend * kStepsPerUnit; ++step)
    points.push_back(static_cast<float>(step) / kStepsPerUnit);
  points.push_back(kFar);
  const Program program(plan, Form::Written, exits);
  Execution execution(program);
  execution.feed(value, Tensor::list(points));

  const int last = static_cast<int>(points.size()) - 1;
  int low = last / 2;
  int high = last / 2;
  for (const SlotId exit : exits) {
    const Tensor results = execution.take(exit);
    const std::vector<double> values = results.toDoubles();
    // A function that is small everywhere, a division by 1000 say, does not saturate for that.
    const double tolerance = kUnfelt * std::min(1.0, std::abs(values[last - 1] - values[1]));
    const auto plateauEnd = [&](int from, int step) {
      int at = from;
      while (at != last / 2 && std::abs(values[at + step] - values[from]) <= tolerance) at += step;
      return at;
    };
    low = std::min(low, plateauEnd(0, 1));
    high = std::max(high, plateauEnd(last, -1));
  }
  return {low == 0 ? -HUGE_VAL : points[low], high == last ? HUGE_VAL : points[high]};
}

}  // namespace ql::repair
