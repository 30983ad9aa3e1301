#pragma once

#include "core/formats/tensorflow/flat_graph.h"

namespace ql::tf {

/// The part of a file's graph that is the model, since the file does not say.
struct Extent {
  ById<NodeId, bool> kept;
  std::vector<Port> outputs;
  std::string signature;  ///< The one that named the outputs, if any did.
};

/// With a signature, what its outputs need. Otherwise everything, with the nodes that nothing reads
/// as outputs; but a graph with variables loses the nodes that only save, restore or initialize them.
Extent extentOf(const FlatGraph& graph, const MetaGraphDef& meta);

/// True for an operator that is run for its effect alone.
bool hasNoOutput(const FlatNode& node);

}  // namespace ql::tf
