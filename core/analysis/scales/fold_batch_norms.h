#pragma once

#include "core/runtime/plan.h"

namespace ql {

struct FoldedGraph {
  std::shared_ptr<const Graph> graph;
  /// From the result of each convolution that took in a batch norm, to the name that it has now.
  std::map<std::string, std::string> renamed;
};

/// Folds into its Conv each BatchNormalization of an ONNX graph that alone reads it, and that `wanted` takes.
FoldedGraph foldBatchNorms(const Plan& plan, const std::function<bool(const Node& batchNorm)>& wanted);

}  // namespace ql
