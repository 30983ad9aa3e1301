#pragma once

#include <QPushButton>

#include "views/state/workspace.h"

namespace ql {

/// Makes a model that is dropped on `widget` go to that side. The window handles all drops.
void takeDropsFor(Side side, QWidget* widget);
std::optional<Side> sideTakingDropsAt(const QWidget* widget);

/// A large dashed area that asks for one side's model. A click opens a file dialog.
class DropTarget : public QPushButton {
 public:
  DropTarget(Workspace& workspace, Side side);
  QSize sizeHint() const override;
  QSize minimumSizeHint() const override;

 private:
  void paintEvent(QPaintEvent* event) override;

  Side side_;
};

}  // namespace ql
