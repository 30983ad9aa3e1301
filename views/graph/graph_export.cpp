#include "views/graph/graph_export.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QSvgGenerator>

#include <cmath>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "views/graph/qt_canvas.h"

namespace ql {
namespace {

constexpr double kMargin = 20;
constexpr double kHeading = 64;
constexpr double kNarrowest = 620;  // Has room for the legend.

// QPainter reaches no farther, and viewers open no more.
constexpr double kLongestSide = 32000;
constexpr double kMostPixels = 64e6;

QSizeF sizeOf(const std::vector<SheetPtr>& sheets) {
  QSizeF size(0, 0);
  for (const SheetPtr& sheet : sheets) {
    size.rwidth() += sheet->scene->bounds.width;
    size.setHeight(std::max(size.height(), sheet->scene->bounds.height + kHeading));
  }
  return size.expandedTo({kNarrowest, 0});
}

void paintAll(QPainter& painter, const std::vector<SheetPtr>& sheets, Scheme scheme, const QFont& font) {
  painter.setRenderHint(QPainter::Antialiasing);
  QtCanvas canvas(&painter, scheme, font);
  painter.fillRect(QRectF({}, sizeOf(sheets)), canvas.colorOf(layout::inks::kPaper));
  paintLegend(canvas, sheets[0]->overlay.mode, {kMargin, 12});
  for (const SheetPtr& sheet : sheets) {
    throwIfCancelled();
    const layout::Rect& bounds = sheet->scene->bounds;
    const SheetPtr& other = sheet == sheets.front() ? sheets.back() : sheets.front();
    canvas.write({kMargin, kHeading - 20, bounds.width - kMargin, 20},
                 nameApartFrom(sheet->request.model->file->path, other->request.model->file->path),
                 layout::Font::Title, layout::Align::Left, layout::inks::kText);
    painter.translate(-bounds.x, kHeading - bounds.y);
    layout::ScenePainter(*sheet->scene, sheet->overlay, canvas).paint(bounds);
    painter.translate(bounds.right(), bounds.y - kHeading);
  }
}

}  // namespace

std::string pictureOf(const std::vector<SheetPtr>& sheets, PictureFormat format, Scheme scheme,
                      const QFont& font) {
  const QSizeF size = sizeOf(sheets);
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  if (format == PictureFormat::Svg) {
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setResolution(96);
    svg.setSize(size.toSize());
    svg.setViewBox(QRectF({}, size));
    svg.setTitle("QuantLens");
    QPainter painter(&svg);
    paintAll(painter, sheets, scheme, font);
  } else {
    const double scale = std::min({2.0, kLongestSide / std::max(size.width(), size.height()),
                                   std::sqrt(kMostPixels / (size.width() * size.height()))});
    require(scale >= 0.5, "The graphs are too large for a readable PNG. Close some groups, or export SVG.");
    QImage image((size * scale).toSize(), QImage::Format_RGB32);
    require(!image.isNull(), "There is not enough memory for the picture.");
    image.fill(QColor(layout::inks::kPaper.in(scheme).packed()));
    {
      QPainter painter(&image);
      painter.scale(scale, scale);
      paintAll(painter, sheets, scheme, font);
    }
    require(image.save(&buffer, "PNG"), "The picture could not be encoded.");
  }
  return buffer.data().toStdString();
}

}  // namespace ql
