#include "core/match/readable_names.h"

namespace ql {

ReadableNames::ReadableNames(const Model& model) {
  const Graph& graph = *model.graph;
  for (const Value& value : graph.values) values_.push_back(value.name);
  for (NodeId node = 0; node < graph.nodes.size(); ++node) nodes_.push_back(graph.labelOf(node));
}

}  // namespace ql
