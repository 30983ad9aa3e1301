#pragma once

#include "views/pages/page.h"

class QCheckBox;
class QHBoxLayout;
class QLabel;
class QPushButton;

class QTabBar;
class QVBoxLayout;

namespace ql {

class TableView;

/// The worst samples as they look, and a table of all, with each model's answer. One can be examined alone.
class SamplesPage : public Page {
 public:
  explicit SamplesPage(Workspace& workspace);

 private:
  void refresh();
  void showFigures();
  void showRows();
  void showPortraits();
  void pick(int row);
  void examinePicked();

  Workspace& workspace_;
  std::shared_ptr<const Comparison> shown_;

  int picked_ = kNone;
  QHBoxLayout* figures_;
  QTabBar* tabs_;
  QVBoxLayout* portraits_;
  TableView* table_;
  QCheckBox* onlyChanged_;
  QPushButton* examine_;
};

}  // namespace ql
