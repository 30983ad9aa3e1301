#pragma once

#include "views/pages/page.h"

class QLineEdit;
class QVBoxLayout;

namespace ql {

class TableView;

/// What two files of weights tell without a run: types, errors, and metadata that differs.
class TensorsPage : public Page {
 public:
  explicit TensorsPage(Workspace& workspace);
  static bool isAvailable(const Documents& documents);

 private:
  void refresh();

  Workspace& workspace_;
  QVBoxLayout* remarks_;
  QLineEdit* filter_;
  TableView* tensors_;
  std::shared_ptr<const TensorReport> shown_;
};

}  // namespace ql
