#pragma once

#include "views/pages/page.h"

class QDoubleSpinBox;
class QPushButton;
class QVBoxLayout;

namespace ql {

/// Searches for the fixes, shows what each gains and costs, and saves the model.
class RepairPage : public Page {
 public:
  explicit RepairPage(Workspace& workspace);

 private:
  void present();
  void followJob();
  QWidget* outcomeCard();
  QWidget* switchesCard();

  Workspace& workspace_;
  QDoubleSpinBox* maxSize_;
  QPushButton* start_;
  QPushButton* stop_;
  QVBoxLayout* body_;
  bool showsSearch_ = false;
};

}  // namespace ql
