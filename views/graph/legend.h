#pragma once

#include <QWidget>

#include "core/layout/overlay.h"

namespace ql {

/// The key to the graphs' colours.
class GraphLegend : public QWidget {
 public:
  GraphLegend();
  void setMode(layout::ColorMode mode);

 private:
  void paintEvent(QPaintEvent* event) override;

  layout::ColorMode mode_ = layout::ColorMode::OwnError;
};

}  // namespace ql
