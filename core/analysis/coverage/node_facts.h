#pragma once

#include "core/analysis/coverage/fact.h"
#include "core/analysis/coverage/model_facts.h"

namespace ql {

/// The vocabulary of a target's rules, answered for one node.
class NodeFacts {
 public:
  NodeFacts(const ModelFacts& facts, NodeId id) : facts_(facts), id_(id) {}

  static bool hasName(const std::string& name);
  static bool hasField(const std::string& field);

  Fact named(const std::string& name) const;
  Fact field(SlotId tensor, const std::string& field) const;
  std::optional<Fact> attribute(const std::string& name) const;

 private:
  const ModelFacts& facts_;
  NodeId id_;
};

/// "Conv", "com.microsoft:QLinearAdd": how a target file names a node's operator.
std::string operatorKeyOf(const Node& node);

}  // namespace ql
