#include "core/layout/scopes.h"

#include <algorithm>

#include <utility>
#include "core/base/limits.h"
#include "core/base/text.h"

namespace ql::layout {
namespace {

constexpr int kFewestCards = 3;
constexpr double kNearlyAll = 0.85;
constexpr int kFewestRepeats = 5;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size() && parts.size() < 2 * limits::kNesting;) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

// PyTorch's dynamo exporter numbers its nodes, and lists their modules as "['', 'a', 'a.b', 'linear_3']".
std::vector<std::string_view> moduleNamesIn(std::string_view list) {
  const std::vector<std::string_view> pieces = split(list, '\'');
  std::vector<std::string_view> names;
  std::string_view outer;
  for (std::size_t piece = 1; piece < pieces.size(); piece += 2) {
    const std::string_view name = pieces[piece];
    const bool nested = name.size() > outer.size() && name.starts_with(outer) && name[outer.size()] == '.';
    names.push_back(nested ? name.substr(outer.size() + 1) : name);
    outer = name;
  }
  return names;
}

std::vector<std::string_view> scopeNamesOf(const Graph& graph, NodeId node) {
  const auto& metadata = graph.nodes[node].metadata;
  if (const auto scope = metadata.find("scope"); scope != metadata.end()) return {scope->second};
  const auto modules = metadata.find("pkg.torch.onnx.name_scopes");
  const std::string_view label = graph.labelOf(node);
  // Of the names that a converter joined with semicolons, the first is the node's own.
  std::vector<std::string_view> names = modules != metadata.end()
                                            ? moduleNamesIn(modules->second)
                                            : split(label.substr(0, label.find(';')), '/');
  if (!names.empty()) names.pop_back();
  std::erase(names, "");
  return names;
}

struct Candidate {
  std::string_view name;
  int parent = kNone;
  int cardCount = 0;
  bool groupsSomething = true;
  int scope = kNone;       ///< Its own or, where it is left out, that of the nearest one around it.
  int firstAlike = kNone;  ///< Of its run of siblings that differ only in their numbers.
  int alike = 0;           ///< In the first of a run: how many there are,
  int lastAlike = kNone;   ///< the last,
  int runScope = kNone;    ///< and the scope around them all.
};

void findRuns(std::vector<Candidate>& candidates) {
  const auto patternOf = [](std::string_view name) {
    std::string pattern(name);
    std::erase_if(pattern, [](char letter) { return letter >= '0' && letter <= '9'; });
    return pattern;
  };
  std::vector<int> lastChild(candidates.size(), kNone);
  for (int index = 1; index < candidates.size(); ++index) {
    Candidate& candidate = candidates[index];
    if (!candidate.groupsSomething) continue;
    const int before = std::exchange(lastChild[candidate.parent], index);
    const bool continues = before != kNone && candidates[before].cardCount == candidate.cardCount &&
                           patternOf(candidates[before].name) == patternOf(candidate.name);
    candidate.firstAlike = continues ? candidates[before].firstAlike : index;
    ++candidates[candidate.firstAlike].alike;
    candidates[candidate.firstAlike].lastAlike = index;
  }
}

}  // namespace

void assignScopes(Drawing& drawing) {
  std::vector<Candidate> candidates(1);
  std::map<std::pair<int, std::string_view>, int> childNamed;
  for (Card& card : drawing.cards) {
    card.scope = 0;
    if (card.kind != Card::Kind::Operator) continue;
    ++candidates[0].cardCount;
    for (const std::string_view name : scopeNamesOf(*drawing.graph, card.node)) {
      const auto [child, added] = childNamed.try_emplace({card.scope, name}, candidates.size());
      if (added) candidates.push_back({name, card.scope});
      card.scope = child->second;
      ++candidates[card.scope].cardCount;
    }
  }
  for (Candidate& candidate : candidates) {
    if (candidate.cardCount < kFewestCards || candidate.cardCount > kNearlyAll * candidates[0].cardCount)
      candidate.groupsSomething = false;
    if (candidate.parent != kNone && candidates[candidate.parent].cardCount == candidate.cardCount)
      candidates[candidate.parent].groupsSomething = false;
  }

  findRuns(candidates);

  for (Candidate& candidate : candidates) {
    if (candidate.parent == kNone) continue;
    candidate.scope = candidates[candidate.parent].scope;
    if (!candidate.groupsSomething) continue;
    Scope scope{.parent = candidate.scope, .cardCount = candidate.cardCount};
    for (const Candidate* part = &candidate; part->parent != kNone; part = &candidates[part->parent]) {
      scope.path.insert(0, std::string(part->name) + (part == &candidate ? "" : "/"));
      if (part->cardCount == candidate.cardCount) scope.name = scope.path;
    }
    if (Candidate& first = candidates[candidate.firstAlike]; first.alike >= kFewestRepeats) {
      if (first.runScope == kNone) {
        first.runScope = static_cast<int>(drawing.scopes.size());
        const std::string rest = fmt::format(" … {} (×{})", candidates[first.lastAlike].name, first.alike);
        drawing.scopes.push_back(
            {scope.path + rest, scope.name + rest, scope.parent, first.alike * first.cardCount, true});
      }
      scope.parent = first.runScope;
    }
    candidate.scope = static_cast<int>(drawing.scopes.size());
    drawing.scopes.push_back(std::move(scope));
  }
  for (Card& card : drawing.cards) card.scope = candidates[card.scope].scope;
}

std::vector<bool> Folding::openScopesOf(const Drawing& drawing) const {
  const std::vector<Scope>& scopes = drawing.scopes;
  // shown[d]: how many things show when the scopes above depth d are open, as a running sum.
  std::vector<int> depths(scopes.size());
  std::vector<int> shown(4 * limits::kNesting + 2);
  for (int scope = 0; scope < scopes.size(); ++scope) {
    depths[scope] = scopes[scope].parent == kNone ? 0 : depths[scopes[scope].parent] + 1;
    ++shown[depths[scope]];
    --shown[depths[scope] + 1];
  }
  for (const Card& card : drawing.cards) ++shown[card.scope == kNone ? 0 : depths[card.scope] + 1];
  int openDepth = 0;
  for (int total = shown[0]; openDepth + 1 < shown.size() && total + shown[openDepth + 1] <= mostShown;)
    total += shown[++openDepth];

  std::vector<bool> open(scopes.size());
  for (int scope = 0; scope < scopes.size(); ++scope) {
    if (scopes[scope].parent != kNone && !open[scopes[scope].parent]) continue;
    const auto choice = chosen.find(scopes[scope].path);
    open[scope] =
        choice == chosen.end() ? depths[scope] + (scopes[scope].repeats ? 1 : 0) < openDepth : choice->second;
  }
  return open;
}

void Folding::reveal(const Drawing& drawing, int card) {
  for (int scope = drawing.cards[card].scope; scope != kNone; scope = drawing.scopes[scope].parent)
    chosen[drawing.scopes[scope].path] = true;
}

}  // namespace ql::layout
