#pragma once

#include "core/analysis/pair/comparison.h"

namespace ql::layout {

/// What became of a node between the reference and the quantized model, from most to least telling.
enum class Change : std::uint8_t {
  Changed,  ///< It has a partner, with another operator or other attributes.
  Removed,
  Added,
  Fused,  ///< The reference's node has no partner, but its work is done within its layer.
  Same,
};

struct Difference {
  Sided<ById<NodeId, Change>> changes;   ///< Nodes that only hold a constant count as the same.
  Sided<ById<NodeId, NodeId>> partners;  ///< kNone for a node without one.
  std::string summary;                   ///< "Only 23 FixNeuron nodes were added."
};

/// Builds on the comparison's layers. Nodes outside them are paired by operator, and by name where that
/// helps.
Difference findDifference(const Comparison& comparison);

}  // namespace ql::layout
