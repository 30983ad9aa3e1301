#pragma once

#include "core/graph/model.h"

namespace ql {

/// MatMul nodes of an ONNX graph that read one tensor, in the order in which their results lie side by side.
struct JoinedProduct {
  std::vector<NodeId> parts;
  bool withBiases = false;  ///< The Add after each part joins too.

  bool operator==(const JoinedProduct&) const = default;
};

/// Each set of a few MatMul nodes that multiply one tensor by stored matrices, as queries, keys and values
/// do.
std::vector<std::vector<NodeId>> siblingProductsOf(const Graph& graph);

/// The same function, with one product and a Split in place of each set of parts.
Model withProductsJoined(const Model& model, const std::vector<JoinedProduct>& products);
/// How many of those the graph has.
std::int64_t joinedProductsIn(const Graph& graph);

}  // namespace ql
