#pragma once

#include <QAbstractTableModel>

#include <vector>

#include "core/report/tables/table.h"
#include "views/theme/theme.h"

namespace ql {

/// Shows a Table. Sorting and filtering change positions; a "row" is always one of the table's items.
class TableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  using QAbstractTableModel::QAbstractTableModel;

  void setContent(Table table, Detail detail);
  /// Keeps the rows that hold every word of `text`, in any case.
  void setFilter(const QString& text);
  /// A negative column restores the rows' own order.
  void sort(int column, Qt::SortOrder order) override;

  const Table& table() const { return table_; }
  const std::vector<Column>& columns() const { return columns_; }
  Cell cellAt(const QModelIndex& index) const { return columns_[index.column()].shown(rowAt(index.row())); }
  int rowAt(int position) const { return shown_[position]; }
  /// Negative for a row that is filtered out.
  int positionOf(int row) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  void arrange();
  bool passesFilter(int row) const;

  Table table_;
  std::vector<Column> columns_;
  std::vector<int> shown_;
  QStringList words_;
  int sortColumn_ = -1;
  Qt::SortOrder order_ = Qt::AscendingOrder;
};

}  // namespace ql
