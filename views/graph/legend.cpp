#include "views/graph/legend.h"

#include <QPainter>

#include "views/graph/qt_canvas.h"
#include "views/theme/text.h"

namespace ql {

GraphLegend::GraphLegend() {
  setObjectName("legend");
  setAccessibleName(qtr("Legend"));
  setFixedHeight(static_cast<int>(layout::metrics::kLabel));
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
}

void GraphLegend::setMode(layout::ColorMode mode) {
  mode_ = mode;
  std::vector<std::string> labels;
  for (const LegendStop& stop : legendOf(mode, Scheme::Light)) labels.push_back(stop.label);
  setAccessibleDescription(qs(join(labels, ", ")));
  update();
}

void GraphLegend::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  QtCanvas canvas(&painter, currentScheme(), font());
  paintLegend(canvas, mode_, {});
}

}  // namespace ql
