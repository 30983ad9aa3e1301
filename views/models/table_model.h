#pragma once

#include <QAbstractTableModel>
#include <QColor>

#include <functional>
#include <optional>
#include <vector>

#include "views/theme/theme.h"

namespace ql {

struct Cell {
  QString text;
  /// Sorts the column where present; NaN goes last either way. Without it the text does, with 2 before 10.
  std::optional<double> number;
  QString tooltip;           ///< Plain text, which the filter searches too. The cell's own text if empty.
  double bar = 0;            ///< From 0 to 1: how much of the cell a translucent bar covers.
  QColor barColor;           ///< The accent if not valid.
  std::optional<Tone> tone;  ///< Colours the text. Plain mutes it.
};

struct Column {
  enum class Kind : std::uint8_t {
    Text,
    Number,  ///< Set to the right.
    Wide,    ///< Shares the width that the other columns leave.
  };
  QString title;
  std::function<Cell(int row)> cell;
  Kind kind = Kind::Text;
  QString help;
};

/// Shows any immutable value as a table: each column is a function of the row, and keeps the value alive.
/// Sorting and filtering change positions; a "row" is always the number that the columns are given.
class TableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  using QAbstractTableModel::QAbstractTableModel;

  void setContent(int rows, std::vector<Column> columns);
  /// Keeps the rows that hold every word of `text`, in any case.
  void setFilter(const QString& text);
  /// A negative column restores the rows' own order.
  void sort(int column, Qt::SortOrder order) override;

  const std::vector<Column>& columns() const { return columns_; }
  Cell cellAt(const QModelIndex& index) const { return columns_[index.column()].cell(rowAt(index.row())); }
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

  int rows_ = 0;
  std::vector<Column> columns_;
  std::vector<int> shown_;
  QStringList words_;
  int sortColumn_ = -1;
  Qt::SortOrder order_ = Qt::AscendingOrder;
};

}  // namespace ql
