#include "views/models/table_model.h"

#include <QCollator>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "views/theme/text.h"
#include "views/theme/theme.h"

namespace ql {
namespace {

QVariant alignmentOf(const Column& column) {
  const Qt::Alignment side = column.isNumeric() ? Qt::AlignRight : Qt::AlignLeft;
  return static_cast<int>(side | Qt::AlignVCenter);
}

}  // namespace

void TableModel::setContent(Table table, Detail detail) {
  beginResetModel();
  table_ = std::move(table);
  columns_ = table_.shownColumns(detail);
  arrange();
  endResetModel();
}

void TableModel::setFilter(const QString& text) {
  words_ = text.split(' ', Qt::SkipEmptyParts);
  beginResetModel();
  arrange();
  endResetModel();
}

void TableModel::sort(int column, Qt::SortOrder order) {
  sortColumn_ = column;
  order_ = order;
  emit layoutAboutToBeChanged();
  const std::vector<int> before = shown_;
  arrange();
  std::unordered_map<int, int> positions;
  for (int position = 0; position < shown_.size(); ++position) positions[shown_[position]] = position;
  for (const QModelIndex& kept : persistentIndexList()) {
    changePersistentIndex(kept, index(positions[before[kept.row()]], kept.column()));
  }
  emit layoutChanged();
}

bool TableModel::passesFilter(int row) const {
  if (words_.isEmpty()) return true;
  QString all;
  for (const Column& column : columns_) {
    const Cell cell = column.shown(row);
    all += qs(*cell.text + ' ' + cell.hover + ' ');
  }
  return std::ranges::all_of(words_,
                             [&](const QString& word) { return all.contains(word, Qt::CaseInsensitive); });
}

void TableModel::arrange() {
  shown_.clear();
  for (const int row : table_.items) {
    if (passesFilter(row)) shown_.push_back(row);
  }
  if (sortColumn_ < 0 || sortColumn_ >= columns_.size()) return;
  if (shown_.empty()) return;
  std::vector<Cell> cells(std::ranges::max(shown_) + 1);
  for (const int row : shown_) cells[row] = columns_[sortColumn_].shown(row);
  const bool byNumber = std::ranges::any_of(cells, [](const Cell& cell) { return cell.order.has_value(); });
  std::vector<QString> texts(cells.size());
  for (const int row : shown_) texts[row] = qs(*cells[row].text);
  const auto unordered = std::ranges::stable_partition(
      shown_, [&](int row) { return !byNumber || !std::isnan(cells[row].order.value_or(NAN)); });
  QCollator collator{QLocale(QLocale::English)};  // The C locale cannot order digits by value.
  collator.setNumericMode(true);
  std::stable_sort(shown_.begin(), unordered.begin(), [&](int first, int second) {
    if (order_ == Qt::DescendingOrder) std::swap(first, second);
    return byNumber ? cells[first].order < cells[second].order : collator(texts[first], texts[second]);
  });
}

int TableModel::positionOf(int row) const {
  const auto found = std::ranges::find(shown_, row);
  return found == shown_.end() ? -1 : static_cast<int>(found - shown_.begin());
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(shown_.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(columns_.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  if (role == Qt::TextAlignmentRole) return alignmentOf(columns_[index.column()]);
  if (role == Qt::DisplayRole) return qs(*cellAt(index).text);
  if (role == Qt::ToolTipRole) {
    const Cell cell = cellAt(index);
    return plainTooltip(qs(cell.hover.empty() ? *cell.text : cell.hover));
  }
  if (role == Qt::ForegroundRole) {
    if (const auto tone = cellAt(index).tone) return colors().of(*tone);
  }
  return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columns_.size()) return {};
  if (role == Qt::DisplayRole) return qs(columns_[section].heading);
  if (role == Qt::ToolTipRole) return plainTooltip(qs(columns_[section].help));
  return role == Qt::TextAlignmentRole ? alignmentOf(columns_[section]) : QVariant();
}

}  // namespace ql
