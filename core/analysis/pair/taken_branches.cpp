#include "core/analysis/pair/taken_branches.h"

#include <algorithm>
#include <set>

#include "core/base/progress.h"
#include "core/match/interfaces.h"
#include "core/runtime/execution.h"

namespace ql {
namespace {

/// True for a condition that a few nodes work out from flags, counts and the inputs' shapes.
bool followsFromInputs(const Graph& graph, ValueId condition) {
  constexpr std::size_t kMostValues = 64;
  std::set<ValueId> seen{condition};
  for (std::vector pending{condition}; !pending.empty();) {
    const Value& value = graph.values[pending.back()];
    pending.pop_back();
    if (seen.size() > kMostValues || (value.type && isFloat(*value.type))) return false;
    if (value.producer == kNone) continue;
    const Node& node = graph.nodes[value.producer];
    if (!node.implicitInputs.empty()) return false;
    for (const ValueId input : node.inputs) {
      if (input == kNone) continue;
      const bool onlyItsShape =
          (node.op == "Shape" || node.op == "Size") && graph.values[input].producer == kNone;
      if (!onlyItsShape && seen.insert(input).second) pending.push_back(input);
    }
  }
  return true;
}

std::vector<NodeId> settledIfs(const OpenModel& model) {
  const Graph& graph = model.graph();
  std::vector<NodeId> nodes;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    if (model.file->format == Format::Onnx && node.op == "If" && node.inputs.size() == 1 &&
        node.inputs[0] != kNone && followsFromInputs(graph, node.inputs[0]))
      nodes.push_back(id);
  }
  return nodes;
}

BranchChoices choicesOn(const Samples& samples, const InputAdapter& adapter, Side side,
                        const OpenModel& model, const std::vector<NodeId>& nodes) {
  Slots conditions;
  for (const NodeId node : nodes) conditions.push_back(model.graph().nodes[node].inputs[0]);
  std::vector<std::set<bool>> ways(nodes.size());
  for (std::int64_t sample = 0; sample < samples.size() && !nodes.empty(); ++sample) {
    throwIfCancelled();
    const Tensors results = runPlan(*model.plan, adapter.inputsFor(side, samples.read(sample)), conditions);
    for (std::size_t index = 0; index < nodes.size(); ++index) ways[index].insert(results[index].item() != 0);
  }
  BranchChoices choices;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (ways[index].size() == 1 && canTakeBranch(model.graph(), nodes[index], *ways[index].begin(), choices))
      choices[nodes[index]] = *ways[index].begin();
  }
  return choices;
}

}  // namespace

Sided<BranchChoices> branchesTakenBy(const Samples& samples, const Sided<ModelPtr>& models) {
  const Sided<std::vector<NodeId>> nodes{settledIfs(*models.reference), settledIfs(*models.quantized)};
  if (nodes.reference.empty() && nodes.quantized.empty()) return {};
  try {
    const DataFlow reference(*models.reference->plan);
    const DataFlow quantized(*models.quantized->plan);
    const InputAdapter adapter({&reference, &quantized});
    Sided<BranchChoices> choices;
    for (const Side side : kSides)
      choices[side] = choicesOn(samples, adapter, side, *models[side], nodes[side]);
    return choices;
  } catch (const Error&) {
    return {};  // Each If then runs whole. The comparison meets the same failure, and tells it with its
                // sample.
  }
}

}  // namespace ql
