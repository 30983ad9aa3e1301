#pragma once

#include "views/pages/page.h"

class QCheckBox;
class QHBoxLayout;
class QLabel;
class QPushButton;

namespace ql {

class TableView;

/// The samples, worst first, with each model's answer. One can be examined alone.
class SamplesPage : public Page {
 public:
  explicit SamplesPage(Workspace& workspace);

 private:
  void refresh();
  void showFigures();
  void showRows();
  void pick(int row);
  void examinePicked();

  Workspace& workspace_;
  std::shared_ptr<const Comparison> shown_;

  int picked_ = kNone;
  QHBoxLayout* figures_;
  TableView* table_;
  QCheckBox* onlyChanged_;
  QPushButton* examine_;
};

}  // namespace ql
