#pragma once

#include "core/analysis/pair/comparison.h"
#include "core/match/name_marks.h"

namespace ql {

/// One of the original operators or constants that a node's name, or its neighbours' names, tell of.
struct Origin {
  enum class Kind : std::uint8_t {
    Operator,  ///< The node does its work.
    Constant,  ///< A constant that the node uses.
    SplitOff,  ///< Named here, but now the node `elsewhere`.
    Foreign,   ///< Belongs to another layer, `elsewhere` if that is known.
  };
  std::string name;
  Kind kind = Kind::Operator;
  std::string note;  ///< One sentence on what it is and how we know.
  NodeId elsewhere = kNone;
  NodeId referenceNode = kNone;
};

/// "operator", "constant", "split-off", "other-layer": the keys of JSON.
const char* nameOf(Origin::Kind kind);

struct NodeOrigins {
  std::vector<Origin> origins;  ///< Operators in running order, then constants, then foreign parts.
  std::vector<NameMark> marks;
  /// The operators that the node does the work of, where there are several: "Conv2D + BiasAdd + Relu".
  std::string fusion;
};

/// Where the nodes of one model come from.
struct NameOrigins {
  ModelPtr model;
  ModelPtr reference;  ///< May be null.
  ById<NodeId, NodeOrigins> nodes;
};

NameOrigins traceNames(const ModelPtr& model, const ModelPtr& reference = nullptr);
/// Of the quantized model. The comparison's layers add the fusions that left no trace in any name.
NameOrigins traceNames(const Comparison& comparison);

/// A quantizer, a constant, or a layout change that only borrows its neighbour's name.
bool isHelperNode(const NameOrigins& names, NodeId node);

struct NameSearch {
  std::vector<NodeId> nodes;  ///< Every node that matches, the best first.
  std::string answer;         ///< "batch_normalization_3/FusedBatchNormV3 was fused into conv2d_3/Conv2D."
};

/// Where an original name went. Letter case is ignored, and '/', '.', ':' and '_' count as the same.
NameSearch findOriginalName(const NameOrigins& names, std::string_view query);

/// One spelling for a name and for what Aidge or a user makes of it.
std::string looseSpellingOf(std::string_view name);

}  // namespace ql
