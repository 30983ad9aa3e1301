#pragma once

#include "views/pages/page.h"

class QDoubleSpinBox;
class QLabel;
class QPushButton;

namespace ql {

class Chart;
class Table;
struct Sensitivity;

/// What each layer's rounding costs the output, and which layers to keep at higher precision.
class SensitivityPage : public Page {
 public:
  explicit SensitivityPage(Workspace& workspace);
  void addTo(Report& report) const override;

 private:
  void start();
  void present(std::shared_ptr<const Sensitivity> result);
  void presentPlan();
  void followSelection();

  Workspace& workspace_;
  QDoubleSpinBox* target_;
  QPushButton* start_;
  QPushButton* export_;
  QLabel* sentence_;
  Table* table_;
  Chart* curve_;
  std::shared_ptr<const Comparison> comparison_;
  std::shared_ptr<const Sensitivity> shown_;
  std::shared_ptr<const Sensitivity> finished_;  ///< Unlike shown_, never a state on the way.
};

}  // namespace ql
