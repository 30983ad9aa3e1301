#include "views/graph/sheet_painting.h"

#include <QPainter>

#include "views/graph/qt_canvas.h"
#include "views/theme/theme.h"

namespace ql {
namespace {

using layout::Rect;
using layout::Scene;

constexpr double kZoomForText = 0.42;
constexpr double kZoomForWires = 0.04;

void paintFromAfar(QPainter& painter, const QtCanvas& canvas, const Sheet& sheet, const Rect& area,
                   double zoom) {
  const Scene& scene = *sheet.scene;
  const QColor wire = canvas.colorOf(layout::inks::kWire);
  if (zoom >= kZoomForWires) {
    QList<QLineF> lines;
    for (const Scene::Wire& shown : scene.wires) {
      if (!shown.bounds.intersects(area)) continue;
      for (std::size_t step = 1; step < shown.route.size(); ++step)
        lines.emplace_back(shown.route[step - 1].x, shown.route[step - 1].y, shown.route[step].x,
                           shown.route[step].y);
    }
    painter.setPen(QPen(wire, 0));
    painter.drawLines(lines);
  }
  painter.setRenderHint(QPainter::Antialiasing, false);
  const double pixel = 1 / zoom;
  for (const Scene::Item& item : scene.items) {
    if (!item.rect.intersects(area)) continue;
    const QRectF rect = toQt(item.rect);
    if (zoom >= kZoomForWires) painter.fillRect(rect.adjusted(-pixel, -pixel, pixel, pixel), wire);
    painter.fillRect(QRectF(rect.topLeft(), rect.size().expandedTo({3 * pixel, pixel})),
                     canvas.colorOf(distantInkOf(scene, sheet.overlay, item)));
  }
  painter.setRenderHint(QPainter::Antialiasing);
}

}  // namespace

void paintSheet(QPainter& painter, QtCanvas& canvas, const Sheet& sheet, const Highlights& highlights,
                const Rect& area, double zoom) {
  const Scene& scene = *sheet.scene;
  painter.setRenderHint(QPainter::Antialiasing);
  if (zoom >= kZoomForText) {
    layout::ScenePainter(scene, sheet.overlay, canvas).paint(area);
  } else {
    paintFromAfar(painter, canvas, sheet, area, zoom);
  }

  QColor veil = canvas.colorOf(layout::inks::kPaper);
  veil.setAlphaF(0.7F);
  for (std::size_t item = 0; item < highlights.found.size() && zoom >= kZoomForWires; ++item) {
    const Rect& rect = scene.items[item].rect;
    if (!highlights.found[item] && rect.intersects(area)) painter.fillRect(toQt(rect.grown(1, 1)), veil);
  }

  const auto ring = [&](int item, double width, Qt::PenStyle style) {
    QPen pen(colors().accent, width, style);
    pen.setCosmetic(true);
    painter.setPen(pen);
    painter.setBrush(Qt::NoBrush);
    const double gap = 3 / std::min(zoom, 1.0);
    painter.drawRoundedRect(toQt(scene.items[item].rect.grown(gap, gap)), 8, 8);
  };
  for (const int item : highlights.related) {
    if (item != highlights.current) ring(item, 1.2, Qt::DashLine);
  }
  if (highlights.current != kNone)
    ring(highlights.current, highlights.currentIsPartner ? 1.8 : 2.8, Qt::SolidLine);
}

}  // namespace ql
