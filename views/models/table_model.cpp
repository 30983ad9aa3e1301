#include "views/models/table_model.h"

#include <QCollator>

#include <algorithm>
#include <cmath>

#include "views/theme/text.h"

namespace ql {
namespace {

QVariant alignmentOf(const Column& column) {
  const Qt::Alignment side = column.kind == Column::Kind::Number ? Qt::AlignRight : Qt::AlignLeft;
  return static_cast<int>(side | Qt::AlignVCenter);
}

}  // namespace

void TableModel::setContent(int rows, std::vector<Column> columns) {
  beginResetModel();
  rows_ = rows;
  columns_ = std::move(columns);
  arrange();
  endResetModel();
}

void TableModel::setFilter(const QString& text) {
  words_ = text.split(' ', Qt::SkipEmptyParts);
  setContent(rows_, columns_);
}

void TableModel::sort(int column, Qt::SortOrder order) {
  sortColumn_ = column;
  order_ = order;
  emit layoutAboutToBeChanged();
  const std::vector<int> before = shown_;
  arrange();
  std::vector<int> positions(rows_);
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
    const Cell cell = column.cell(row);
    all += cell.text + ' ' + cell.tooltip + ' ';
  }
  return std::ranges::all_of(words_,
                             [&](const QString& word) { return all.contains(word, Qt::CaseInsensitive); });
}

void TableModel::arrange() {
  shown_.clear();
  for (int row = 0; row < rows_; ++row) {
    if (passesFilter(row)) shown_.push_back(row);
  }
  if (sortColumn_ < 0 || sortColumn_ >= columns_.size()) return;
  std::vector<Cell> cells(rows_);
  for (const int row : shown_) cells[row] = columns_[sortColumn_].cell(row);
  const bool byNumber = std::ranges::any_of(cells, [](const Cell& cell) { return cell.number.has_value(); });
  const auto unordered = std::ranges::stable_partition(
      shown_, [&](int row) { return !byNumber || !std::isnan(cells[row].number.value_or(NAN)); });
  QCollator collator{QLocale(QLocale::English)};  // The C locale cannot order digits by value.
  collator.setNumericMode(true);
  std::stable_sort(shown_.begin(), unordered.begin(), [&](int first, int second) {
    if (order_ == Qt::DescendingOrder) std::swap(first, second);
    return byNumber ? cells[first].number < cells[second].number
                    : collator(cells[first].text, cells[second].text);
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
  if (role == Qt::DisplayRole) return cellAt(index).text;
  if (role == Qt::ToolTipRole) {
    const Cell cell = cellAt(index);
    return plainTooltip(cell.tooltip.isEmpty() ? cell.text : cell.tooltip);
  }
  if (role == Qt::ForegroundRole) {
    if (const auto tone = cellAt(index).tone) return colors().of(*tone);
  }
  return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columns_.size()) return {};
  if (role == Qt::DisplayRole) return columns_[section].title;
  if (role == Qt::ToolTipRole) return plainTooltip(columns_[section].help);
  return role == Qt::TextAlignmentRole ? alignmentOf(columns_[section]) : QVariant();
}

}  // namespace ql
