#include "core/formats/onnx/function_calls.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql {
namespace {

struct Extent {
  std::int64_t nodes = 0;
  int depth = 0;
};

class CallMeasure {
 public:
  explicit CallMeasure(const Model& model) : model_(model) {}

  Extent measure(const Graph& graph, int depth) {
    Extent extent = known_.contains(&graph) ? *known_[&graph] : measureAnew(graph, depth);
    requireNesting(depth + extent.depth);
    return extent;
  }

 private:
  static void requireNesting(int depth) {
    require(depth <= limits::kNesting, "subgraphs and functions are nested past the limit of {}",
            limits::kNesting);
  }

  Extent measureAnew(const Graph& graph, int depth) {
    requireNesting(depth);
    known_[&graph] = std::nullopt;
    Extent extent{.nodes = std::ssize(graph.nodes)};
    const auto include = [&](const Graph& inner) {
      const Extent part = measure(inner, depth + 1);
      extent = {extent.nodes + part.nodes, std::max(extent.depth, part.depth + 1)};
      require(extent.nodes <= limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
    };
    for (const Node& node : graph.nodes) {
      for (const auto& [name, attribute] : node.attributes) {
        if (const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute)) include(**subgraph);
      }
      if (const ModelFunction* function = model_.functionCalledBy(node)) {
        const auto entry = known_.find(function->body.get());
        require(entry == known_.end() || entry->second, "function '{}' calls itself", node.op);
        include(*function->body);
      }
    }
    known_[&graph] = extent;
    return extent;
  }

  const Model& model_;
  std::map<const Graph*, std::optional<Extent>> known_;  // Empty while a graph is being measured.
};

}  // namespace

void checkFunctionCalls(const Model& model) {
  CallMeasure calls(model);
  calls.measure(*model.graph, 0);
  for (const auto& [key, function] : model.functions) calls.measure(*function.body, 0);
}

}  // namespace ql
