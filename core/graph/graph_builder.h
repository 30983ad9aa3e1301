#pragma once

#include "core/graph/graph.h"

namespace ql {

/// Collects values and nodes in any order, and checks that they form a graph.
class GraphBuilder {
 public:
  explicit GraphBuilder(std::string name = {}) { graph_.name = std::move(name); }

  /// Optional: it spares a large graph the time of growing.
  void reserve(std::size_t nodes, std::size_t values);

  /// The value of that name, which is added on first use.
  ValueId valueNamed(const std::string& name);
  ValueId findValue(const std::string& name) const { return graph_.findValue(name); }
  /// The reference holds until the next value is added. The name must stay as it is.
  Value& value(ValueId id) { return graph_.values[id]; }
  ValueId addConstant(const std::string& name, Tensor constant);
  void addInput(ValueId id) { graph_.inputs.push_back(id); }
  void addOutput(ValueId id) { graph_.outputs.push_back(id); }
  /// Fills in `implicitInputs` from the subgraphs among the attributes.
  void addNode(Node node);

  /// What it means when a value is read but nothing defines it.
  enum class Undefined { IsAnError, IsCaptured };

  /// Sorts the nodes, keeping the file's order where that is valid. Throws on a cycle.
  std::shared_ptr<const Graph> finish(Undefined undefined = Undefined::IsAnError);

 private:
  void linkProducers();
  void checkDefinitions(Undefined undefined);
  /// False when they were in order already.
  bool sortNodes();

  Graph graph_;
};

}  // namespace ql
