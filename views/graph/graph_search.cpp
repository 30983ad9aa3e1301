#include "views/graph/graph_search.h"

#include <QKeyEvent>
#include <QLineEdit>

#include "views/graph/graph_pane.h"
#include "views/widgets/parts.h"

namespace ql {

GraphSearch::GraphSearch(const Sided<GraphPane*>& panes)
    : panes_(panes),
      field_(searchField(qtr("Name, operator or attribute"))),
      count_(shortLabel({}, TextRole::Muted)) {
  count_->setObjectName("searchCount");
  field_->setMaximumWidth(280);
  field_->setClearButtonEnabled(true);
  field_->installEventFilter(this);
  QHBoxLayout* line = row();
  line->addWidget(field_, 100);
  line->addWidget(count_);
  line->addStretch(1);
  setLayout(line);
  connect(field_, &QLineEdit::textChanged, this, [this] {
    chosen_ = -1;
    search();
    showFirst();
  });
  for (const Side side : kSides) connect(panes[side], &GraphPane::sheetChanged, this, &GraphSearch::search);
}

void GraphSearch::search() {
  const QString query = field_->text().trimmed();
  const auto before = std::exchange(hits_, {});
  for (const Side side : kSides) {
    std::optional<std::vector<int>> cards;
    if (const SheetPtr& sheet = panes_[side]->sheet(); sheet && !query.isEmpty()) {
      cards = sheet->index->find(query.toStdString());
      for (const int card : *cards) hits_.emplace_back(side, card);
    }
    panes_[side]->setFound(std::move(cards));
  }
  if (hits_ != before) chosen_ = -1;
  showCount();
}

// Typing only scrolls. Groups open and the selection changes once a hit is chosen.
void GraphSearch::showFirst() {
  for (const Side side : kSides) {
    const auto hit = std::ranges::find(hits_, side, &std::pair<Side, int>::first);
    if (hit == hits_.end()) continue;
    GraphView& view = panes_[side]->view();
    view.reveal(view.sheet()->scene->itemOfCard[hit->second], view.height() / 2.0);
  }
}

void GraphSearch::step(int by) {
  if (hits_.empty()) return;
  const int count = static_cast<int>(hits_.size());
  chosen_ = chosen_ < 0 && by < 0 ? count - 1 : (chosen_ + by + count) % count;
  showCount();
  panes_[hits_[chosen_].first]->chooseCard(hits_[chosen_].second);
}

void GraphSearch::showCount() {
  if (field_->text().trimmed().isEmpty()) return count_->clear();
  count_->setText(chosen_ < 0 ? qtr("{} found", hits_.size()) : qtr("{} of {}", chosen_ + 1, hits_.size()));
}

bool GraphSearch::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() != QEvent::KeyPress && event->type() != QEvent::ShortcutOverride) return false;
  const auto* press = static_cast<QKeyEvent*>(event);
  const int key = press->key();
  const bool enters = key == Qt::Key_Return || key == Qt::Key_Enter;
  const bool clears = key == Qt::Key_Escape && !field_->text().isEmpty();
  if (!enters && !clears && key != Qt::Key_Down && key != Qt::Key_Up) return false;
  event->accept();
  if (event->type() == QEvent::ShortcutOverride) return true;
  if (clears) {
    field_->clear();
  } else {
    step(key == Qt::Key_Up || press->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1);
  }
  return true;
}

}  // namespace ql
