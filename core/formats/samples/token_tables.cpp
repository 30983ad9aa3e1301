#include "core/formats/samples/token_tables.h"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace ql {
namespace {

struct Lookup {
  std::string_view op;
  std::size_t indices;
  std::size_t table;
};
constexpr auto kLookups = std::to_array<Lookup>({
    {"Gather", 1, 0},
    {"GatherBlockQuantized", 1, 0},
    {"EmbedLayerNormalization", 0, 2},
    {"GATHER", 1, 0},
    {"EMBEDDING_LOOKUP", 0, 1},
    {"GatherV2", 1, 0},
    {"ResourceGather", 1, 0},
});

constexpr auto kValueKeepers = std::to_array<std::string_view>(
    {"Cast", "CAST", "Reshape", "RESHAPE", "Squeeze", "SQUEEZE", "Unsqueeze", "ExpandDims", "EXPAND_DIMS",
     "Flatten", "Identity", "Transpose", "TRANSPOSE", "Slice", "SLICE", "StridedSlice", "STRIDED_SLICE"});
constexpr auto kShapeKeepers =
    std::to_array<std::string_view>({"Identity", "Cast", "DequantizeLinear", "DEQUANTIZE", "ReadVariableOp"});

bool isAmong(std::span<const std::string_view> ops, const std::string& op) {
  return std::ranges::find(ops, op) != ops.end();
}

ValueId inputOf(const Node& node, std::size_t index) {
  return index < node.inputs.size() ? node.inputs[index] : kNone;
}

/// A graph and those around it. The branches of a merged decoder read their table from outside.
struct Scope {
  const Graph& graph;
  const Scope* outer = nullptr;
};

std::int64_t rowsOf(const Scope& scope, ValueId table) {
  while (table != kNone) {
    const Value& value = scope.graph.values[table];
    if (value.constant) return value.constant.rank() > 0 ? value.constant.dim(0) : 0;
    if (value.shape && !value.shape->empty() && value.shape->front().length > 0)
      return value.shape->front().length;
    if (value.producer == kNone)
      return scope.outer != nullptr ? rowsOf(*scope.outer, scope.outer->graph.findValue(value.name)) : 0;
    const Node& producer = scope.graph.nodes[value.producer];
    table = isAmong(kShapeKeepers, producer.op) ? inputOf(producer, 0) : kNone;
  }
  return 0;
}

void collectRows(const Scope& scope, ValueId start, Ints& rows) {
  if (start == kNone) return;
  std::unordered_set<NodeId> seen;
  for (std::vector pending{start}; !pending.empty();) {
    const ValueId id = pending.back();
    pending.pop_back();
    const Value& value = scope.graph.values[id];
    for (const NodeId consumer : value.consumers) {
      if (!seen.insert(consumer).second) continue;
      const Node& node = scope.graph.nodes[consumer];
      const auto lookup = std::ranges::find(kLookups, node.op, &Lookup::op);
      if (lookup != kLookups.end() && inputOf(node, lookup->indices) == id) {
        rows.push_back(rowsOf(scope, inputOf(node, lookup->table)));
      } else if (isAmong(kValueKeepers, node.op) && inputOf(node, 0) == id && !node.outputs.empty() &&
                 node.outputs[0] != kNone) {
        pending.push_back(node.outputs[0]);
      }
      for (const auto& attribute : node.attributes) {
        if (const auto* body = std::get_if<std::shared_ptr<const Graph>>(&attribute.second)) {
          collectRows({**body, &scope}, (*body)->findValue(value.name), rows);
        }
      }
    }
  }
}

}  // namespace

std::optional<std::int64_t> tableRowsIndexedBy(const Graph& graph, ValueId input) {
  Ints rows;
  collectRows({graph}, input, rows);
  std::erase(rows, 0);
  return rows.empty() ? std::nullopt : std::optional(std::ranges::min(rows));
}

}  // namespace ql
