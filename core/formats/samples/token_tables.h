#pragma once

#include "core/graph/graph.h"

namespace ql {

/// The number of rows in the smallest table that is looked up with the values of `input`.
std::optional<std::int64_t> tableRowsIndexedBy(const Graph& graph, ValueId input);

}  // namespace ql
