#include "core/graph/name_table.h"

#include <bit>

namespace ql {

std::size_t placeOfName(const Graph& graph, const std::string& name) {
  const std::vector<ValueId>& table = graph.valuesByName;
  const std::size_t mask = table.size() - 1;
  std::size_t place = std::hash<std::string>()(name) & mask;
  while (table[place] != kNone && graph.values[table[place]].name != name) place = (place + 1) & mask;
  return place;
}

void makeRoomForNames(Graph& graph, std::size_t count) {
  if (2 * count <= graph.valuesByName.size()) return;
  graph.valuesByName.assign(std::bit_ceil(4 * count), kNone);
  for (const ValueId id : graph.values.ids())
    graph.valuesByName[placeOfName(graph, graph.values[id].name)] = id;
}

}  // namespace ql
