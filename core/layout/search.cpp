#include "core/layout/search.h"

#include <QString>
#include <QStringList>

#include <algorithm>

namespace ql::layout {
namespace {

QString folded(std::string_view text) { return QString::fromUtf8(QByteArrayView(text)).toCaseFolded(); }

}  // namespace

SearchIndex::SearchIndex(const Drawing& drawing) : texts_(drawing.cards.size(), "\n") {
  const Graph& graph = *drawing.graph;
  const auto add = [&](int card, std::string_view term) { texts_[card].append(term).push_back('\n'); };
  for (int index = 0; index < drawing.cards.size(); ++index) {
    const Card& card = drawing.cards[index];
    add(index, card.title);
    add(index, card.name);
    if (card.kind != Card::Kind::Operator) add(index, graph.values[card.value].name);
    for (const Badge& badge : card.badges) add(index, badge.text);
    for (const Row& row : card.rows) {
      if (row.badge) add(index, row.badge->text);
    }
  }
  for (const NodeId id : graph.nodes.ids()) {
    const int card = drawing.cardOfNode[id];
    if (card == kNone) continue;
    const Node& node = graph.nodes[id];
    add(card, node.op);
    add(card, node.name);
    if (drawing.isMainGraph()) add(card, drawing.model->names.ofNode(id));
    for (const ValueId output : node.outputs) {
      if (output != kNone) add(card, graph.values[output].name);
    }
    for (const ValueId input : node.inputs) {
      if (input != kNone && graph.values[input].constant) add(card, graph.values[input].name);
    }
    for (const auto& [name, attribute] : node.attributes) add(card, name + "=" + formatAttribute(attribute));
  }
  for (std::string& text : texts_) text = folded(text).toStdString();
}

std::vector<int> SearchIndex::find(std::string_view query) const {
  const QString whole = folded(query).simplified();
  std::vector<std::string> words;
  for (const QString& word : whole.split(' ', Qt::SkipEmptyParts)) words.push_back(word.toStdString());
  std::vector<int> cards;
  for (int card = 0; card < texts_.size() && !words.empty(); ++card) {
    if (std::ranges::all_of(
            words, [&](const std::string& word) { return texts_[card].find(word) != std::string::npos; }))
      cards.push_back(card);
  }
  const std::string term = '\n' + whole.toStdString() + '\n';
  std::ranges::stable_partition(cards,
                                [&](int card) { return texts_[card].find(term) != std::string::npos; });
  return cards;
}

}  // namespace ql::layout
