#include "views/widgets/table_view.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include <algorithm>

#include "core/report/escape.h"
#include "views/theme/figures.h"
#include "views/theme/text.h"
#include "views/theme/theme.h"

namespace ql {
namespace {

constexpr int kNarrowestWideColumn = 150;
constexpr int kWidestColumn = 320;
constexpr int kRowsMeasured = 200;
constexpr int kPadding = 8;
constexpr int kNarrowestBar = 76;
constexpr int kMostSlack = 48;

void paintText(QPainter* painter, const QRect& cell, const QString& text, const QVariant& alignment) {
  const QRect area = cell.adjusted(kPadding, 0, -kPadding, -1);
  painter->drawText(area, alignment.toInt() | Qt::TextSingleLine,
                    painter->fontMetrics().elidedText(text, Qt::ElideMiddle, area.width() + 1));
}

class CellPainter : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const Cell cell = cellAt(index);
    const int text = option.fontMetrics.horizontalAdvance(qs(*cell.text)) + 2 * kPadding;
    return {std::max(text, cell.bars.empty() ? 0 : kNarrowestBar), option.fontMetrics.height()};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const Cell cell = cellAt(index);
    const QRect& area = option.rect;
    painter->save();
    if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(area, colors().selection);
    const bool focused = option.state.testFlag(QStyle::State_HasFocus);
    painter->fillRect(area.left(), area.bottom(), area.width(), 1,
                      focused ? colors().accent : colors().sunken);
    // Beside a figure a bar runs under it, where no edge cuts through a digit.
    const QRectF room = cell.text->empty() ? QRectF(area.adjusted(3, 4, -3, -5))
                                           : QRectF(area.left() + kPadding, area.bottom() - 4,
                                                    area.width() - 2 * kPadding, 3);
    double filled = 0;
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    for (const auto& [length, tone] : cell.bars) {
      const double width = std::max(3.0, room.width() * std::min(length, 1.0));
      const double left = cell.text->empty() ? room.left() + filled : room.right() - filled - width;
      painter->setBrush(tone ? colors().of(*tone) : sqnrColor(*cell.order));
      if (length > 0) painter->drawRoundedRect(QRectF(left, room.top(), width, room.height()), 1.5, 1.5);
      filled += width;
    }
    painter->setPen(cell.tone ? colors().of(*cell.tone) : colors().text);
    paintText(painter, area, qs(*cell.text), index.data(Qt::TextAlignmentRole));
    painter->restore();
  }

 private:
  static Cell cellAt(const QModelIndex& index) {
    return static_cast<const TableModel*>(index.model())->cellAt(index);
  }
};

/// Marks the sorted column above its title, so that no column needs room for an arrow.
class Header : public QHeaderView {
 public:
  explicit Header(QWidget* parent) : QHeaderView(Qt::Horizontal, parent) { setSectionsClickable(true); }

 private:
  QSize sectionSizeFromContents(int section) const override {
    const QString title = model()->headerData(section, Qt::Horizontal).toString();
    return {fontMetrics().horizontalAdvance(title) + 2 * kPadding, fontMetrics().height() + 16};
  }

  void paintSection(QPainter* painter, const QRect& area, int section) const override {
    const bool sorted = section == sortIndicatorSection();
    painter->fillRect(area, colors().surface);
    painter->fillRect(area.left(), area.bottom(), area.width(), 1, colors().border);
    painter->setPen(sorted ? colors().accent : colors().muted);
    const QVariant alignment = model()->headerData(section, Qt::Horizontal, Qt::TextAlignmentRole);
    paintText(painter, area.adjusted(0, 3, 0, 0), model()->headerData(section, Qt::Horizontal).toString(),
              alignment);
    if (!sorted) return;
    const int left =
        (alignment.toInt() & Qt::AlignRight) != 0 ? area.right() - kPadding - 12 : area.left() + kPadding;
    icon(sortIndicatorOrder() == Qt::AscendingOrder ? "up" : "down", Tone::Note)
        .paint(painter, {left, area.top() - 1, 13, 13});
  }
};

/// A name from a file must not become a formula when it is pasted into a spreadsheet.
QString forClipboard(const Cell& cell) {
  const QString text = qs(*cell.text).simplified();
  const bool defused = csvText(text.left(1).toStdString()).find('\'') != std::string::npos;
  return defused && !cell.order ? '\'' + text : text;
}

}  // namespace

TableView::TableView(const QString& accessibleName) : model_(new TableModel(this)) {
  setAccessibleName(accessibleName);
  setHorizontalHeader(new Header(this));
  setModel(model_);
  setItemDelegate(new CellPainter(this));
  setSelectionBehavior(SelectRows);
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  setHorizontalScrollMode(ScrollPerPixel);
  verticalHeader()->hide();
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 13);
  QHeaderView* header = horizontalHeader();
  header->setHighlightSections(false);
  header->setMinimumSectionSize(2 * kPadding);
  header->setResizeContentsPrecision(kRowsMeasured);
  header->setSortIndicator(-1, Qt::AscendingOrder);
  header->setSortIndicatorClearable(true);
  setSortingEnabled(true);
  connect(model_, &TableModel::layoutChanged, this, [this] {
    if (widenColumns()) spreadColumns();
  });
  connect(this, &TableView::doubleClicked, this,
          [this](const QModelIndex& index) { emit opened(model_->rowAt(index.row())); });
  connect(this, &TableView::clicked, this, [this](const QModelIndex& index) {
    // Focus alone can make a row current, and then a click on it changes nothing.
    if (model_->rowAt(index.row()) != shownRow_) emit picked(shownRow_ = model_->rowAt(index.row()));
  });
}

void TableView::setContent(Table table, Detail detail) {
  shownRow_ = -1;
  model_->setContent(std::move(table), detail);
  ensurePolished();
  naturalWidths_.assign(model_->columnCount(), 0);
  widenColumns();
  spreadColumns();
}

bool TableView::widenColumns() {
  const std::vector<int> before = naturalWidths_;
  for (int index = 0; index < model_->columnCount(); ++index) {
    // Only the first rows are measured, and a figure must never be cut.
    const Unit unit = model_->columns()[index].unit;
    const char* longest = "";
    if (unit == Unit::Share || unit == Unit::Loss) longest = "<0.01%";
    if (unit == Unit::Decibels || unit == Unit::Sqnr) longest = "-88.8 dB";
    naturalWidths_[index] =
        std::max({naturalWidths_[index], horizontalHeader()->sectionSizeHint(index), sizeHintForColumn(index),
                  fontMetrics().horizontalAdvance(longest) + 2 * kPadding});
  }
  return naturalWidths_ != before;
}

void TableView::setFilter(const QString& text) {
  model_->setFilter(text);
  widenColumns();
  spreadColumns();
  revealRow(shownRow_);
}

void TableView::fitHeightTo(int rows) {
  mostRows_ = rows;
  spreadColumns();
}

void TableView::spreadColumns() {
  const auto isWide = [this](int index) { return model_->columns()[index].unit == Unit::Name; };
  const int count = static_cast<int>(naturalWidths_.size());
  int room = viewport()->width();
  int wanted = 0;
  for (int index = 0; index < count; ++index) {
    if (isWide(index)) {
      wanted += std::min(naturalWidths_[index], 2 * kWidestColumn);
    } else {
      room -= std::min(naturalWidths_[index], kWidestColumn);
    }
  }
  for (int index = 0; index < count; ++index) {
    const int natural = naturalWidths_[index];
    int width = std::min(natural, kWidestColumn);
    if (isWide(index)) {
      const int wish = std::min(natural, 2 * kWidestColumn);
      width = std::max(std::min(natural, kNarrowestWideColumn), room * wish / wanted);
      // The eye must get from a name to its figures, however wide the window is.
      if (index + 1 < count) width = std::min(width, natural + kMostSlack);
      room -= width;
      wanted -= wish;
    }
    setColumnWidth(index, width);
  }
  if (mostRows_ == 0) return;
  const int rows = std::min(mostRows_, model_->rowCount());
  const int bar = room < 0 ? horizontalScrollBar()->sizeHint().height() : 0;
  const int header = horizontalHeader()->isHidden() ? 0 : horizontalHeader()->sizeHint().height();
  setVerticalScrollBarPolicy(rows < model_->rowCount() ? Qt::ScrollBarAlwaysOn : Qt::ScrollBarAlwaysOff);
  setFixedHeight(header + rows * verticalHeader()->defaultSectionSize() + bar);
}

void TableView::revealRow(int row) {
  const QScopedValueRollback following(following_, true);
  shownRow_ = row;
  const int position = model_->positionOf(row);
  if (position < 0) {
    selectionModel()->clear();
  } else if (currentIndex().row() != position || !selectionModel()->hasSelection()) {
    const QModelIndex index = model_->index(position, 0);
    selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    scrollTo(index);
  }
}

void TableView::copy() const {
  QModelIndexList rows = selectionModel()->selectedRows();
  if (rows.isEmpty()) return;
  std::sort(rows.begin(), rows.end());
  QStringList lines;
  if (rows.size() > 1) {
    QStringList titles;
    for (const Column& column : model_->columns()) titles << qs(column.heading);
    lines << titles.join('\t');
  }
  for (const QModelIndex& first : rows) {
    QStringList cells;
    for (int index = 0; index < model_->columnCount(); ++index) {
      cells << forClipboard(model_->cellAt(first.siblingAtColumn(index)));
    }
    lines << cells.join('\t');
  }
  QApplication::clipboard()->setText(lines.join('\n'));
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
  QTableView::currentChanged(current, previous);
  if (following_ || !current.isValid() || model_->rowAt(current.row()) == shownRow_) return;
  emit picked(shownRow_ = model_->rowAt(current.row()));
}

void TableView::focusInEvent(QFocusEvent* event) {
  const QScopedValueRollback following(following_, true);
  QTableView::focusInEvent(event);
}

void TableView::keyPressEvent(QKeyEvent* event) {
  if (event->matches(QKeySequence::Copy)) {
    copy();
  } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && currentIndex().isValid()) {
    emit opened(model_->rowAt(currentIndex().row()));
  } else {
    QTableView::keyPressEvent(event);
  }
}

void TableView::contextMenuEvent(QContextMenuEvent* event) {
  if (!currentIndex().isValid()) return;
  const Cell cell = model_->cellAt(currentIndex());
  const int section = currentIndex().column();
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  menu->addAction(qtr("Copy rows"), this, &TableView::copy);
  menu->addAction(qtr("Copy this cell in full"), this, [cell] {
    QApplication::clipboard()->setText(qs(cell.hover.empty() ? *cell.text : cell.hover));
  });
  menu->addSeparator();
  menu->addAction(qtr("Sort ascending"), this,
                  [this, section] { sortByColumn(section, Qt::AscendingOrder); });
  menu->addAction(qtr("Sort descending"), this,
                  [this, section] { sortByColumn(section, Qt::DescendingOrder); });
  menu->popup(event->globalPos());
}

void TableView::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  if (event->size().width() != event->oldSize().width()) spreadColumns();
}

}  // namespace ql
