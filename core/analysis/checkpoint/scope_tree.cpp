#include "core/analysis/checkpoint/scope_tree.h"

#include <QString>

#include <map>

#include "core/analysis/checkpoint/variable_kinds.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/base/text.h"

namespace ql {
namespace {

/// Each scope with its separator, then the rest. TensorFlow names a layer's quantizers "net/net/layer/"
/// but its weights "net/layer/", and repeats the whole scope in "scope/scope/min/biased": both are folded.
std::vector<std::string_view> pathOf(std::string_view name) {
  const std::size_t end = std::min(name.find("/.ATTRIBUTES/"), name.size());
  const bool bySlashes = name.find('/') != std::string::npos;
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (std::size_t index = 0; index + 1 < end && parts.size() < limits::kNesting; ++index) {
    if (bySlashes ? name[index] != '/' : !isScopeSeparator(name[index])) continue;
    const std::string_view part = name.substr(start, index + 1 - start);
    if (!bySlashes || parts.empty() || parts.back() != part) parts.push_back(part);
    start = index + 1;
    if (bySlashes && parts.size() > 1 && name.substr(start).starts_with(name.substr(0, start))) {
      start *= 2;
      index = start - 1;
    }
  }
  parts.push_back(name.substr(start, end - std::min(start, end)));
  return parts;
}

/// A scope that holds just one thing shares its row with that.
void joinChains(ScopeTree& tree, int id, int depth) {
  ScopeTree::Node& node = tree.nodes[id];
  while (depth > 1 && node.children.size() == 1) {
    ScopeTree::Node& only = tree.nodes[node.children[0]];
    node.label += only.label;
    node.isVariable = only.isVariable;
    node.children = std::move(only.children);
  }
  for (int row = 0; row < node.children.size(); ++row) {
    tree.nodes[node.children[row]].parent = id;
    tree.nodes[node.children[row]].row = row;
    joinChains(tree, node.children[row], depth + 1);
  }
}

}  // namespace

ScopeTree buildScopeTree(const CheckpointCheck& check, const std::string& filter, bool afterRenames) {
  ScopeTree tree;
  std::map<std::pair<int, std::string>, int> scopes;
  const QString sought = QString::fromStdString(filter).trimmed();
  for (int index = 0; index < check.problems.size(); ++index) {
    throwIfCancelled();
    const VariableProblem& each = check.problems[index];
    if (afterRenames && !each.partner.empty()) continue;
    if (!sought.isEmpty() && !QString::fromStdString(each.name).contains(sought, Qt::CaseInsensitive))
      continue;
    const std::string group = tr("{}: {}", titleOf(each.harm), titleOf(each.problem));
    std::vector<std::string_view> path = pathOf(each.name);
    path.insert(path.begin(), group);
    int parent = 0;
    for (std::size_t depth = 0; depth < path.size(); ++depth) {
      const bool isVariable = depth + 1 == path.size();
      const auto added = static_cast<int>(tree.nodes.size());
      const int id =
          isVariable ? added : scopes.try_emplace({parent, std::string(path[depth])}, added).first->second;
      if (id == added) {
        tree.nodes[parent].children.push_back(id);
        tree.nodes.push_back({.label = std::string(path[depth]), .problem = index, .isVariable = isVariable});
      }
      ++tree.nodes[id].variables;
      tree.nodes[id].paired += each.partner.empty() ? 0 : 1;
      parent = id;
    }
  }
  joinChains(tree, 0, 0);
  return tree;
}

}  // namespace ql
