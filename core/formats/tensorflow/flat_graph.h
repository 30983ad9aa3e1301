#pragma once

#include <unordered_map>

#include "core/graph/graph.h"
#include "tensorflow.pb.h"

namespace ql::tf {

/// One output of a node.
struct Port {
  NodeId node = kNone;
  int output = 0;
};

struct FlatNode {
  std::string name;
  std::string op;
  const NodeDef* definition = nullptr;  ///< For its attributes.
  std::vector<Port> inputs;
  std::vector<NodeId> controls;  ///< Nodes that only have to run first.

  /// An empty value if the node has no such attribute.
  const AttrValue& attribute(std::string_view key) const;
  bool isVariable() const { return op == "VariableV2" || op == "Variable" || op == "VarHandleOp"; }
};

/// A GraphDef with every name resolved and every function call inlined. The nodes of a call are
/// named below it, as TensorFlow names them, and the call itself becomes an IdentityN of its results.
struct FlatGraph {
  /// `graph` must outlive this.
  explicit FlatGraph(const GraphDef& graph);

  /// Of "node" or "node:1". Throws when there is no such node.
  Port find(const std::string& tensorName) const;
  /// The node's name, with ":N" from the second output on.
  std::string nameOf(Port port) const;
  /// Where a value comes from before any Identity nodes.
  Port sourceOf(Port port) const;

  ById<NodeId, FlatNode> nodes;
  std::unordered_map<std::string, NodeId> nodeByName;
};

}  // namespace ql::tf
