#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/boxed.h"
#include "core/base/id.h"
#include "core/tensor/quantization.h"
#include "core/tensor/tensor.h"

namespace ql {

struct ValueTag {};
struct NodeTag {};
using ValueId = Id<ValueTag>;
using NodeId = Id<NodeTag>;

struct Graph;

using Attribute = std::variant<std::int64_t, double, std::string, Ints, std::vector<double>,
                               std::vector<std::string>, Tensor, std::shared_ptr<const Graph>>;

struct Dimension {
  std::int64_t length = -1;  ///< Negative when free.
  std::string name;          ///< Of a free dimension, where the file names it.
};
using DeclaredShape = std::vector<Dimension>;

/// A named tensor of a graph.
struct Value {
  std::string name;
  std::optional<DType> type;  ///< As far as the file says.
  std::optional<DeclaredShape> shape;
  Tensor constant;
  Boxed<Quantization> quantization;  ///< In formats that attach it to the tensor.
  /// Why this value cannot take part in a run: a string tensor, a variable without its checkpoint.
  std::string unusable;
  NodeId producer = kNone;
  std::vector<NodeId> consumers;
};

/// What a node may have in a model that defines functions.
struct FunctionDetails {
  std::string overload;  ///< Tells apart a model's functions of one name.
  /// In a function's body: attributes that take their value from the caller's attribute of that name.
  std::map<std::string, std::string> attributeReferences;
};

struct Node {
  std::string name;
  std::string op;      ///< As the file spells it.
  std::string domain;  ///< Empty for the format's standard operators.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Values that the node's subgraphs read from this graph, by name.
  std::vector<ValueId> implicitInputs;
  std::map<std::string, Attribute> attributes;
  std::map<std::string, std::string> metadata;  ///< Says nothing about the arithmetic.
  Boxed<FunctionDetails> functionDetails;

  /// Empty where it has none.
  const FunctionDetails& inFunctions() const;
};

/// A graph as its file has it, with the nodes in an order in which they can run.
/// Made by GraphBuilder, and never changed afterwards.
struct Graph {
  std::string name;
  ById<NodeId, Node> nodes;
  ById<ValueId, Value> values;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<ValueId> captures;      ///< In a subgraph: values of enclosing graphs, by name.
  std::vector<ValueId> valuesByName;  ///< A hash table of all: see name_table.h.

  ValueId findValue(const std::string& valueName) const;
  /// The node's name or, if it has none, that of its first output.
  const std::string& labelOf(NodeId node) const;
};

/// "batch×3×32×32", with "?" for a free dimension that has no name.
std::string formatShape(const DeclaredShape& shape);
DeclaredShape declaredShapeOf(const Shape& shape);
/// On one line; long lists are cut short.
std::string formatAttribute(const Attribute& attribute);

}  // namespace ql
