// "Where did my batch_normalization_3 go?"
#include <algorithm>
#include <cctype>

#include "core/analysis/names/name_origins.h"

namespace ql {
namespace {

enum class Fit : std::uint8_t { WholeWords, Fragment, None };

/// "batch_normalization" is no whole match for "batch_normalization_3": the number is part of that name.
Fit fitOf(std::string_view name, const std::string& query) {
  const std::string key = looseSpellingOf(name);
  Fit fit = Fit::None;
  for (std::size_t at = key.find(query); at != std::string::npos; at = key.find(query, at + 1)) {
    const std::string_view rest = std::string_view(key).substr(at + query.size());
    const bool numbered = rest.size() > 1 && std::isdigit(static_cast<unsigned char>(rest[1])) != 0;
    if ((at == 0 || key[at - 1] == '_') && (rest.empty() || (rest[0] == '_' && !numbered)))
      return Fit::WholeWords;
    fit = Fit::Fragment;
  }
  return fit;
}

struct Hit {
  Fit fit = Fit::None;
  Origin::Kind kind = Origin::Kind::Foreign;
  NodeId node = kNone;
  const Origin* origin = nullptr;

  auto rank() const { return std::tuple(fit, origin == nullptr, kind); }
};

std::string answerFor(const NameOrigins& names, const Hit& hit) {
  const std::string& node = names.model->names.ofNode(hit.node);
  if (hit.origin == nullptr) return {};
  const std::string& name = hit.origin->name;
  if (hit.kind == Origin::Kind::Foreign)
    return tr("{} is only mentioned by {}, which is another layer.", name, node);
  if (hit.kind != Origin::Kind::Operator) return tr("{} belongs to {}.", name, node);
  const NodeOrigins& origins = names.nodes[hit.node];
  if (hit.origin == origins.origins.data()) return tr("{} is the node {}.", name, node);
  return tr("{} was fused into {}.", name, node);
}

std::string answerForNoHit(const NameOrigins& names, std::string_view query, const std::string& key) {
  if (const ModelPtr& reference = names.reference) {
    for (const NodeId node : reference->graph().nodes.ids()) {
      if (fitOf(reference->graph().labelOf(node), key) == Fit::None) continue;
      return tr("{} is in the reference, but left no trace in this model.", reference->names.ofNode(node));
    }
  }
  return tr("No name holds “{}”.", query);
}

}  // namespace

NameSearch findOriginalName(const NameOrigins& names, std::string_view query) {
  const std::string key = looseSpellingOf(query);
  const Graph& graph = names.model->graph();
  std::vector<Hit> hits;
  for (const NodeId node : names.nodes.ids()) {
    Hit best{.node = node};
    for (const std::string* text :
         {&graph.labelOf(node), &names.model->names.ofNode(node), &graph.nodes[node].op}) {
      if (fitOf(*text, key) != Fit::None) best.fit = Fit::Fragment;
    }
    for (const Origin& origin : names.nodes[node].origins) {
      Hit hit{fitOf(origin.name, key), origin.kind, node, &origin};
      if (origin.referenceNode != kNone && hit.fit == Fit::None) {
        // A fused name in the reference lists other operators too, so only a plain one is a second name for
        // this.
        const std::string& label = names.reference->graph().labelOf(origin.referenceNode);
        if (label.find(';') == std::string::npos) hit.fit = fitOf(label, key);
      }
      if (hit.fit != Fit::None && hit.rank() < best.rank()) best = hit;
    }
    if (best.fit != Fit::None) hits.push_back(best);
  }
  if (!key.empty()) std::ranges::stable_sort(hits, {}, &Hit::rank);
  NameSearch search;
  for (const Hit& hit : hits) search.nodes.push_back(hit.node);
  if (!key.empty())
    search.answer = hits.empty() ? answerForNoHit(names, query, key) : answerFor(names, hits.front());
  return search;
}

}  // namespace ql
