#pragma once

#include "core/base/files.h"
#include "core/graph/graph.h"

namespace ql {

/// One tensor for each of the graph's inputs, to be fed once as it is: from an .npy or .npz file, or
/// from a folder of input_N.pb. Messages name the file.
Tensors readRunInputs(const Path& path, const Graph& graph);

}  // namespace ql
