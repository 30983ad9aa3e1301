#pragma once

#include "views/pages/page.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QPushButton;
class QSpinBox;

namespace ql {

class Chart;
class TableView;
struct Alternative;
struct WhatIf;
struct WhatIfChoices;

/// Other ways to round the selected tensor, each run beside the present one.
class WhatIfPage : public Page {
 public:
  explicit WhatIfPage(Workspace& workspace);

 private:
  void showEvent(QShowEvent* event) override;
  QWidget* makeForm();
  void fillForm(const WhatIfChoices& choices);
  Alternative fromForm() const;
  void listQuantizers();
  int wantedQuantizer() const;
  void followSelection();
  void present();
  void compareWith(int row);

  Workspace& workspace_;
  QComboBox* subject_;
  QCheckBox* reported_;
  QLabel* status_;
  QWidget* results_;
  QSpinBox* bits_ = nullptr;
  QCheckBox* symmetric_ = nullptr;
  QCheckBox* powerOfTwo_ = nullptr;
  QCheckBox* perChannel_ = nullptr;
  QComboBox* range_ = nullptr;
  QSpinBox* multiplierBits_ = nullptr;
  QSpinBox* sharedGridBits_ = nullptr;
  TableView* table_;
  QLabel* advice_;
  QPushButton* write_;
  Chart* errors_;
  Chart* values_;
  std::shared_ptr<const Comparison> comparison_;
  int quantizer_ = kNone;
  int chosen_ = kNone;  ///< On this page, where a layer has two quantizers to choose from.
  int row_ = 0;
  std::shared_ptr<const WhatIf> shown_;
};

}  // namespace ql
