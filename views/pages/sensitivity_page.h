#pragma once

#include "views/pages/page.h"

class QCheckBox;
class QDoubleSpinBox;
class QLabel;
class QPushButton;

namespace ql {

class Chart;
class TableView;
struct Sensitivity;

/// What each layer's rounding costs the output, and which layers to keep at higher precision.
class SensitivityPage : public Page {
 public:
  explicit SensitivityPage(Workspace& workspace);

 private:
  void present();
  int layerAt(int row) const;
  void presentPlan();
  void followSelection();

  Workspace& workspace_;
  QDoubleSpinBox* target_;
  QCheckBox* thorough_;
  QPushButton* start_;
  QPushButton* export_;
  QPushButton* script_;
  QLabel* sentence_;
  TableView* table_;
  Chart* curve_;

  std::shared_ptr<const Sensitivity> shown_;
};

}  // namespace ql
