#pragma once

#include "core/analysis/model/open_model.h"
#include "core/layout/colors.h"

/// What is drawn of a graph: cards and the edges between them. It has no positions and no measurements.
namespace ql::layout {

/// A quantizer, folded onto an edge or a row.
struct Badge {
  int quantizer = kNone;  ///< In the model's quantizers.
  std::string text;
  bool operator==(const Badge&) const = default;
};

/// A constant that a card's operator reads.
struct Row {
  std::string label;
  std::string text;  ///< The shape, or the values where they are few.
  std::optional<Badge> badge;
  bool showsNumber = false;  ///< The text gives away a trained value, perhaps.
};

/// A further operation in the same card: a bias, a batch norm, an activation.
struct Segment {
  NodeId node = kNone;  ///< The card's own, where the file has fused the two.
  std::string op;
};

struct Card {
  enum class Kind : std::uint8_t { Operator, Input, Output };
  Kind kind = Kind::Operator;
  NodeId node = kNone;    ///< Of an operator.
  ValueId value = kNone;  ///< The input or output, or the operator's first result after all segments.
  std::string title;
  std::string name;
  Family family = Family::Other;
  std::vector<Row> rows;
  std::vector<Segment> segments;
  std::vector<Badge> badges;  ///< Those that all edges from this card pass through.
  bool hasSubgraphs = false;
  int scope = kNone;
};

struct Edge {
  int from = kNone;
  int to = kNone;
  std::vector<Badge> badges;  ///< Beyond those of the card that it leaves.
};

/// Cards whose names start alike. Each scope comes after its parent.
struct Scope {
  std::string path;
  std::string name;  ///< The part of the path below the parent.
  int parent = kNone;
  int cardCount = 0;  ///< Those of inner scopes included.
  bool repeats =
      false;  ///< It is a run of like blocks, which folds into one card where they would each be closed.
};

struct Drawing {
  ModelPtr model;
  std::shared_ptr<const Graph> graph;  ///< The model's, or one of its subgraphs.
  std::vector<Card> cards;
  std::vector<Edge> edges;
  std::vector<Scope> scopes;
  /// The card that shows the node, has it as a row, or is rounded by it. kNone for an unused
  /// constant.
  ById<NodeId, int> cardOfNode;

  /// Only then do the model's names, quantizers and measurements apply.
  bool isMainGraph() const { return graph == model->file->graph; }
  /// The card of an input, of an output that no node computes, or of the value's producer.
  int cardOfValue(ValueId value) const;
  /// True when scope `inner`, which may be kNone, is `outer` or lies in it.
  bool liesIn(int inner, int outer) const;
};

enum class Spelling : std::uint8_t {
  /// Quantizers are badges, constant arithmetic is a row, and what a quantizer may absorb is a segment.
  /// So a quantized graph lines up with its float twin.
  Folded,
  AsWritten,  ///< Every node is a card, except those that only hold a constant.
};

/// Draws `subgraph`, or the model's main graph when that is null.
Drawing drawModel(ModelPtr model, Spelling spelling, std::shared_ptr<const Graph> subgraph = nullptr);

struct Subgraph {
  std::string name;  ///< Of the attribute that holds it, or of the function.
  std::shared_ptr<const Graph> graph;
};
/// Branches, loop bodies and the bodies of functions.
std::vector<Subgraph> subgraphsOf(const Model& model, const Node& node);

/// True for a node that computes nothing: it stands for a constant or a variable.
bool holdsConstant(const Graph& graph, const Node& node);

}  // namespace ql::layout
