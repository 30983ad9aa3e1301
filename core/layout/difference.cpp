#include "core/layout/difference.h"

#include <algorithm>
#include <functional>

#include "core/layout/drawing.h"

namespace ql::layout {
namespace {

// An attribute that only one side spells out is most often a default, and tensors are weights.
bool attributesAgree(const Node& first, const Node& second) {
  return std::ranges::all_of(first.attributes, [&](const auto& entry) {
    const auto other = second.attributes.find(entry.first);
    return other == second.attributes.end() || entry.first.starts_with('_') ||
           std::holds_alternative<Tensor>(entry.second) ||
           formatAttribute(entry.second) == formatAttribute(other->second);
  });
}

class Differ {
 public:
  explicit Differ(const Comparison& comparison) : comparison_(comparison) {
    for (const Side side : kSides) {
      const std::size_t count = graph(side).nodes.size();
      result_.partners[side].assign(count, kNone);
      result_.changes[side].assign(count, side == Side::Reference ? Change::Removed : Change::Added);
      ownLayer_[side].assign(count, kNone);
      unmatched_[side].resize(count);
      for (const Unmatched& entry : comparison.unmatched[side]) unmatched_[side][entry.node] = true;
      for (int layer = 0; layer < comparison.layers.size(); ++layer) {
        for (const NodeId node : comparison.layers[layer].nodes[side]) ownLayer_[side][node] = layer;
      }
      for (const NodeId node : graph(side).nodes.ids()) {
        if (holdsConstant(graph(side), graph(side).nodes[node])) result_.changes[side][node] = Change::Same;
      }
    }
  }

  Difference run() {
    for (const LayerResult& layer : comparison_.layers) {
      const auto [reference, quantized] = layer.mainNode;
      if (reference != kNone && quantized != kNone && isFree(Side::Reference, reference) &&
          isFree(Side::Quantized, quantized))
        pair(reference, quantized);
    }
    const auto layerKey = [](int layer) { return layer == kNone ? "" : std::to_string(layer); };
    pairBy([&](Side side, NodeId node) { return layerKey(ownLayer_[side][node]); });
    pairBy([&](Side side, NodeId node) { return layerKey(comparison_.layerOfNode[side][node]); });
    pairBy([&](Side side, NodeId node) {
      return ownLayer_[side][node] == kNone ? graph(side).labelOf(node) : "";
    });
    pairBy([&](Side side, NodeId node) {
      return ownLayer_[side][node] == kNone && !unmatched_[side][node] ? "any" : "";
    });
    for (const NodeId node : ownLayer_.reference.ids()) {
      if (isFree(Side::Reference, node) && ownLayer_.reference[node] != kNone &&
          familyOf(graph(Side::Reference).nodes[node].op) != Family::Shape)
        result_.changes.reference[node] = Change::Fused;
    }
    result_.summary = summary();
    return std::move(result_);
  }

 private:
  const Graph& graph(Side side) const { return comparison_.models[side]->graph(); }

  bool isFree(Side side, NodeId node) const {
    return result_.changes[side][node] == Change::Removed || result_.changes[side][node] == Change::Added;
  }

  void pair(NodeId reference, NodeId quantized) {
    const Node& first = graph(Side::Reference).nodes[reference];
    const Node& second = graph(Side::Quantized).nodes[quantized];
    // Two formats spell everything differently, which is no change to the network.
    const bool comparable =
        comparison_.models.reference->file->format == comparison_.models.quantized->file->format;
    const bool same = !comparable || (first.op == second.op && attributesAgree(first, second));
    result_.partners.reference[reference] = quantized;
    result_.partners.quantized[quantized] = reference;
    result_.changes.reference[reference] = result_.changes.quantized[quantized] =
        same ? Change::Same : Change::Changed;
  }

  /// Pairs free nodes that have the same operator and the same key, in order. An empty key pairs with none.
  void pairBy(const std::function<std::string(Side, NodeId)>& keyOf) {
    std::multimap<std::pair<std::string, std::string_view>, NodeId> waiting;
    for (const Side side : kSides) {
      for (const NodeId node : graph(side).nodes.ids()) {
        if (!isFree(side, node)) continue;
        std::pair<std::string, std::string_view> key{keyOf(side, node), graph(side).nodes[node].op};
        if (key.first.empty()) continue;
        if (side == Side::Reference) {
          waiting.emplace(std::move(key), node);
        } else if (const auto first = waiting.lower_bound(key);
                   first != waiting.end() && first->first == key) {
          pair(first->second, node);
          waiting.erase(first);
        }
      }
    }
  }

  struct Tally {
    int nodes = 0;
    std::string list;  ///< "35 DequantizeLinear, 19 QuantizeLinear".
  };

  Tally tally(Side side, Change change) const {
    std::map<std::string, int> counts;
    Tally result;
    for (const NodeId node : graph(side).nodes.ids()) {
      if (result_.changes[side][node] != change) continue;
      std::string op = graph(side).nodes[node].op;
      if (const NodeId partner = result_.partners[side][node]; partner != kNone) {
        if (const std::string& other = graph(opposite(side)).nodes[partner].op; other != op)
          op += " → " + other;
      }
      ++counts[op];
      ++result.nodes;
    }
    std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater{}, &std::pair<std::string, int>::second);
    constexpr std::size_t kListed = 4;
    std::vector<std::string> parts;
    int rest = result.nodes;
    for (const auto& [op, count] : sorted) {
      if (parts.size() == kListed && sorted.size() > kListed + 1) {
        parts.push_back(tr("{} others", rest));
        break;
      }
      parts.push_back(fmt::format("{} {}", count, op));
      rest -= count;
    }
    result.list = join(parts, ", ");
    return result;
  }

  std::string summary() const {
    const Tally added = tally(Side::Quantized, Change::Added);
    const Tally removed = tally(Side::Reference, Change::Removed);
    const Tally fused = tally(Side::Reference, Change::Fused);
    const Tally changed = tally(Side::Reference, Change::Changed);
    if (removed.nodes + fused.nodes + changed.nodes == 0) {
      if (added.nodes == 0) return tr("No node was added, removed, fused or changed.");
      return added.nodes == 1 ? tr("Only {} node was added.", added.list)
                              : tr("Only {} nodes were added.", added.list);
    }
    std::vector<std::string> sentences;
    if (added.nodes > 0) sentences.push_back(tr("Added: {}.", added.list));
    if (removed.nodes > 0) sentences.push_back(tr("Removed: {}.", removed.list));
    if (fused.nodes > 0) sentences.push_back(tr("Fused: {}.", fused.list));
    if (changed.nodes > 0) sentences.push_back(tr("Changed: {}.", changed.list));
    return join(sentences, " ");
  }

  const Comparison& comparison_;
  Sided<ById<NodeId, int>> ownLayer_;  ///< The layer whose work the node is part of.
  Sided<ById<NodeId, bool>> unmatched_;
  Difference result_;
};

}  // namespace

Difference findDifference(const Comparison& comparison) { return Differ(comparison).run(); }

}  // namespace ql::layout
