#pragma once

#include "core/graph/graph.h"

namespace ql {

/// How many rows, each with an answer of its own, a graph takes at once. 1 unless its batch size is fixed.
std::int64_t fixedBatchOf(const Graph& graph);

/// `rows`, each of length 1 on axis 0, laid along that axis. They repeat until there are `count`.
Tensor stackRows(const Tensors& rows, std::int64_t count);

}  // namespace ql
