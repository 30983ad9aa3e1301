#include <algorithm>

#include "core/analysis/coverage/verdicts.h"

namespace ql {
namespace {

/// Each node's turn, when the target and the fallback take turns and each runs all that it can.
/// The target has the even turns, and `firstTurn` says who starts. Constants have none.
ById<NodeId, int> takeTurns(const Plan& plan, const ById<NodeId, Support>& support, int firstTurn) {
  const Graph& graph = plan.graph();
  ById<NodeId, int> turns(graph.nodes.size(), kNone);
  for (const NodeId id : turns.ids()) {
    const Node& node = graph.nodes[id];
    if (support[id] == Support::NotCounted || (!node.outputs.empty() && plan.isConstant(node.outputs[0])))
      continue;
    int turn = firstTurn;
    for (const auto* inputs : {&node.inputs, &node.implicitInputs}) {
      for (const ValueId input : *inputs) {
        if (input != kNone && graph.values[input].producer != kNone)
          turn = std::max(turn, turns[graph.values[input].producer]);
      }
    }
    turns[id] = turn + (turn % 2 == (support[id] == Support::Unsupported ? 1 : 0) ? 0 : 1);
  }
  return turns;
}

/// A node that only prepares a constant runs before its first reader, on its own side.
void placeConstants(const Graph& graph, const ById<NodeId, Support>& support, ById<NodeId, int>& turns) {
  for (const NodeId id : turns.ids().reversed()) {
    if (turns[id] != kNone || support[id] == Support::NotCounted) continue;
    int first = INT32_MAX;
    for (const ValueId output : graph.nodes[id].outputs) {
      if (output == kNone) continue;
      for (const NodeId reader : graph.values[output].consumers) {
        if (turns[reader] != kNone) first = std::min(first, turns[reader]);
      }
    }
    if (first == INT32_MAX) first = 2;
    turns[id] = support[id] == Support::Unsupported && first % 2 == 0 ? first - 1 : first;
  }
}

std::set<int> distinct(const ById<NodeId, int>& turns) {
  std::set<int> used(turns.begin(), turns.end());
  used.erase(kNone);
  return used;
}

}  // namespace

void cutIntoPartitions(const Plan& plan, TargetCoverage& result) {
  // Turn 1 stays free for constants that the target cannot prepare.
  ById<NodeId, int> turns = takeTurns(plan, result.support, 2);
  if (auto other = takeTurns(plan, result.support, 1); distinct(other).size() < distinct(turns).size())
    turns = std::move(other);
  placeConstants(plan.graph(), result.support, turns);
  std::map<int, int> partitionOfTurn;
  bool mapped = false;
  for (const int turn : distinct(turns)) {
    const bool onTarget = turn % 2 == 0 && (!mapped || result.target->onMiss != Target::OnMiss::FallbackRest);
    mapped = mapped || onTarget;
    if (result.partitions.empty() || result.partitions.back().onTarget != onTarget)
      result.partitions.push_back({.onTarget = onTarget});
    partitionOfTurn[turn] = static_cast<int>(result.partitions.size()) - 1;
  }
  result.partitionOfNode.assign(turns.size(), kNone);
  for (const NodeId id : turns.ids()) {
    if (turns[id] == kNone) continue;
    result.partitionOfNode[id] = partitionOfTurn[turns[id]];
    result.partitions[result.partitionOfNode[id]].nodes.push_back(id);
  }
}

}  // namespace ql
