#pragma once

#include "core/graph/graph_builder.h"

namespace ql {

/// Builds a changed version of a graph. A value is copied when a node first uses it.
class GraphCopy {
 public:
  explicit GraphCopy(const Graph& original);

  GraphBuilder& builder() { return builder_; }
  /// kNone for kNone.
  ValueId value(ValueId original);
  /// With its values copied. It is not added.
  Node node(const Node& original);
  /// `wanted`, or that with a number, so that neither graph has it.
  std::string freshName(const std::string& wanted) const;
  std::shared_ptr<const Graph> finish();

 private:
  const Graph& original_;
  GraphBuilder builder_;
};

}  // namespace ql
