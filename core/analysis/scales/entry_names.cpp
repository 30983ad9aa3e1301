#include "core/analysis/scales/entry_names.h"

#include <algorithm>
#include <set>

namespace ql {
namespace {

/// PyTorch's exporter names a node "/blocks/blocks.0/conv_1/Conv" in the second call of "blocks.0.conv".
/// With `withoutCall`, that number is dropped.
std::string modulePathOf(const Node& node, bool withoutCall) {
  std::vector<std::string> parts;
  std::string parent;
  for (std::size_t start = 0, end = 0; (end = node.name.find('/', start)) != std::string::npos;
       start = end + 1) {
    if (end == start) continue;
    const std::string scope = node.name.substr(start, end - start);
    parts.push_back(scope.starts_with(parent + '.') ? scope.substr(parent.size() + 1) : scope);
    parent = scope;
  }
  std::string path = join(parts, ".");
  const std::size_t mark = path.find_last_not_of("0123456789");
  if (withoutCall && mark != std::string::npos && mark + 1 < path.size() && path[mark] == '_')
    path.resize(mark);
  return path;
}

class EntryFinder {
 public:
  EntryFinder(const Plan& plan, const std::map<std::string, std::string>& renamed)
      : graph_(plan.graph()), renamed_(renamed) {
    for (const NodeId id : graph_.nodes.ids()) {
      const Node& node = graph_.nodes[id];
      nodes_.try_emplace(node.name, id);
      if (node.outputs.empty() || node.outputs[0] == kNone || plan.isConstant(node.outputs[0])) continue;
      for (const std::string& path : std::set{modulePathOf(node, false), modulePathOf(node, true)})
        modules_[path].push_back(id);
    }
  }

  RoundingPlace find(const ScaleEntry& entry) const {
    using enum ScaleEntry::Subject;
    if (entry.subject == WeightsOfNode) return {inputOf(nodeNamed(entry.name), 1)};
    if (entry.subject == InputOfNode) return {inputOf(nodeNamed(entry.name), 0), nodeNamed(entry.name)};
    const ValueId value = valueNamed(entry.name);
    const NodeId reader = entry.node.empty() ? kNone : nodeNamed(entry.node);
    const bool reads = value != kNone && std::ranges::count(graph_.values[value].consumers, reader) > 0;
    return {value, reads ? reader : kNone};
  }

  /// The results of a module's own nodes, if there are just `count` of them, or of those that get quantizers.
  std::vector<ValueId> resultsOfModule(const std::string& path, std::size_t count) const {
    static const std::set<std::string> kJoining{"Add",       "Sub",         "Mul",
                                                "Concat",    "MatMul",      "Resize",
                                                "MaxPool",   "AveragePool", "GlobalAveragePool",
                                                "ReduceMean"};
    if (!modules_.contains(path)) return {};
    std::vector<NodeId> nodes = modules_.at(path);
    if (nodes.size() != count)
      std::erase_if(nodes, [&](NodeId id) { return !kJoining.contains(graph_.nodes[id].op); });
    std::vector<ValueId> results;
    results.reserve(nodes.size());
    for (const NodeId id : nodes) results.push_back(graph_.nodes[id].outputs[0]);
    return results.size() == count ? results : std::vector<ValueId>();
  }

 private:
  NodeId nodeNamed(const std::string& name) const {
    if (nodes_.contains(name)) return nodes_.at(name);
    return modules_.contains(name) ? modules_.at(name).front() : kNone;
  }

  ValueId inputOf(NodeId node, std::size_t index) const {
    return node != kNone && index < graph_.nodes[node].inputs.size() ? graph_.nodes[node].inputs[index]
                                                                     : kNone;
  }

  ValueId valueNamed(const std::string& name) const {
    if (const ValueId exact = graph_.findValue(renamed_.contains(name) ? renamed_.at(name) : name);
        exact != kNone)
      return exact;
    // Tools that fold or export weights name them after their node or module.
    for (const auto& [suffix, input] : {std::pair<std::string_view, int>{"weight", 1}, {"bias", 2}}) {
      if (name.size() > suffix.size() + 1 && name.ends_with(suffix))
        return inputOf(nodeNamed(name.substr(0, name.size() - suffix.size() - 1)), input);
    }
    for (std::size_t index = 0; index < graph_.inputs.size(); ++index) {
      if (name == fmt::format("input_{}", index)) return graph_.inputs[index];
    }
    return kNone;
  }

  const Graph& graph_;
  const std::map<std::string, std::string>& renamed_;
  std::unordered_map<std::string, NodeId> nodes_;
  std::map<std::string, std::vector<NodeId>> modules_;
};

}  // namespace

std::vector<RoundingPlace> findEntryPlaces(const Plan& plan, const std::vector<ScaleEntry>& entries,
                                           const std::map<std::string, std::string>& renamed) {
  const EntryFinder finder(plan, renamed);
  std::vector<RoundingPlace> places(entries.size());
  std::map<std::string, std::vector<std::size_t>> ofModule;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].subject == ScaleEntry::Subject::ResultOfModule) {
      ofModule[entries[index].name].push_back(index);
    } else {
      places[index] = finder.find(entries[index]);
    }
  }
  for (const auto& [path, indices] : ofModule) {
    const std::vector<ValueId> results = finder.resultsOfModule(path, indices.size());
    for (std::size_t call = 0; call < results.size(); ++call) places[indices[call]].value = results[call];
  }
  return places;
}

}  // namespace ql
