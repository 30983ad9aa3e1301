#pragma once

#include <QTableView>

#include "views/models/table_model.h"

namespace ql {

/// The table of every page: it sorts, filters, paints bars and copies. Rows are TableModel's.
class TableView : public QTableView {
  Q_OBJECT

 public:
  explicit TableView(const QString& accessibleName);

  void setContent(Table table, Detail detail = Detail::Usual);
  void setFilter(const QString& text);
  TableModel& content() const { return *model_; }
  /// Makes the table as tall as its rows, up to `rows` of them, for use in a page that scrolls.
  void fitHeightTo(int rows);

  /// Selects and scrolls to a row without emitting picked(). A negative one clears the selection.
  void revealRow(int row);
  /// The selected rows, separated by tabs; with the titles when there are several.
  Q_INVOKABLE void copy() const;

 signals:
  /// The user moved to a row, with the mouse or the keys.
  void picked(int row);
  /// Double click or Enter.
  void opened(int row);

 private:
  void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
  void focusInEvent(QFocusEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  /// For the rows that are now in sight. False if all fit.
  bool widenColumns();
  void spreadColumns();

  TableModel* model_;
  std::vector<int> naturalWidths_;
  int mostRows_ = 0;
  int shownRow_ = -1;
  bool following_ = false;  ///< The current row is being moved by us, not by the user.
};

}  // namespace ql
