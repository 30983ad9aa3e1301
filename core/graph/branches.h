#pragma once

#include <map>

#include "core/graph/model.h"

namespace ql {

/// For some If nodes of an ONNX model's main graph: whether the condition holds.
using BranchChoices = std::map<NodeId, bool>;

/// False unless the node is an If whose branch could stand in its place under the names that it has, beside
/// those of `others`.
bool canTakeBranch(const Graph& graph, NodeId node, bool condition, const BranchChoices& others);

/// The model with the nodes of each chosen branch in place of its If. It takes the same inputs.
Model withBranches(const Model& model, const BranchChoices& choices);

}  // namespace ql
