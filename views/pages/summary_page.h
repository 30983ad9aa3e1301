#pragma once

#include "views/pages/page.h"

class QStackedWidget;
class QVBoxLayout;

namespace ql {

/// The verdict, the findings and short ranked tables that lead to the detail; or what is known of one model.
class SummaryPage : public Page {
 public:
  explicit SummaryPage(Workspace& workspace);

 private:
  void refresh();
  void describePair();
  void describeModel();

  Workspace& workspace_;
  QStackedWidget* stack_;
  QVBoxLayout* pair_;
  QVBoxLayout* alone_;
};

}  // namespace ql
