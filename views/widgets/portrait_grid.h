#pragma once

#include <QWidget>

#include "views/state/workspace.h"

namespace ql {

/// A comparison's worst samples, as many side by side as fit. A click shows that sample's errors in the
/// graphs.
class PortraitGrid : public QWidget {
 public:
  enum class Rows : std::uint8_t { One, All };
  PortraitGrid(Workspace& workspace, const std::shared_ptr<const Comparison>& comparison, Rows rows);

 private:
  void resizeEvent(QResizeEvent* event) override;

  Rows rows_;
  std::vector<QWidget*> cards_;
};

}  // namespace ql
