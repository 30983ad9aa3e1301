#pragma once

#include "views/pages/page.h"

class QCheckBox;
class QLabel;

namespace ql {

class TableView;

/// Every layer's figures in a table, above the SQNR chart.
class LayersPage : public Page {
 public:
  explicit LayersPage(Workspace& workspace);

 private:
  void refresh();
  void showCount();

  Workspace& workspace_;
  TableView* table_;
  QCheckBox* allFigures_;
  QLabel* count_;
};

}  // namespace ql
