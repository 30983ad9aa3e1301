#pragma once

#include "views/pages/page.h"

class QComboBox;
class QLabel;
class QTabBar;

namespace ql {

class TableView;
struct SchemeOnShow;

/// The scheme in a sentence, every quantizer, the layers left in float and the quantizers that do nothing.
class QuantizersPage : public Page {
 public:
  explicit QuantizersPage(Workspace& workspace);

 private:
  enum List : std::uint8_t { kAll, kLeftInFloat, kIdle };

  Side side() const;
  void describe();
  void fillTable();
  Place placeOf(int row) const;
  void followSelection();

  Workspace& workspace_;
  QComboBox* side_;
  QLabel* sentence_;
  QLabel* size_;
  QTabBar* lists_;
  TableView* table_;
  std::shared_ptr<const SchemeOnShow> shown_;
};

}  // namespace ql
