#pragma once

#include "core/graph/model.h"

namespace ql {

/// Short, unique names for showing. The file's own names stay the keys in JSON and CSV.
class ReadableNames {
 public:
  explicit ReadableNames(const Model& model);
  /// Names that were worked out earlier.
  ReadableNames(ById<ValueId, std::string> values, ById<NodeId, std::string> nodes)
      : values_(std::move(values)), nodes_(std::move(nodes)) {}

  const std::string& ofValue(ValueId value) const { return values_[value]; }
  const std::string& ofNode(NodeId node) const { return nodes_[node]; }

 private:
  ById<ValueId, std::string> values_;
  ById<NodeId, std::string> nodes_;
};

}  // namespace ql
