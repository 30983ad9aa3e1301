#pragma once

#include "core/graph/graph.h"

/// Graph::valuesByName holds ids alone, each at the first free place from its name's hash on. A map would
/// hold every name a second time, in a block of its own.
namespace ql {

/// Where that name's id is, or else would go. The table must have room.
std::size_t placeOfName(const Graph& graph, const std::string& name);

/// For so many values in all.
void makeRoomForNames(Graph& graph, std::size_t count);

}  // namespace ql
