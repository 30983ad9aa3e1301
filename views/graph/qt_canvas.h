#pragma once

#include <QFont>
#include <QFontMetricsF>
#include <QRectF>

#include "core/layout/painting.h"

class QPainter;

namespace ql {

inline QRectF toQt(const layout::Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

/// That of the current theme. For the GUI thread only.
Scheme currentScheme();

class QtCanvas : public layout::Canvas {
 public:
  /// Without a painter it only measures. `font` gives the family.
  QtCanvas(QPainter* painter, Scheme scheme, const QFont& font);

  void fill(const layout::Rect& rect, layout::Rounded corners, layout::Ink ink) override;
  void outline(const layout::Rect& rect, layout::Ink ink) override;
  void write(const layout::Rect& rect, const std::string& text, layout::Font font, layout::Align align,
             layout::Ink ink) override;
  double measure(const std::string& text, layout::Font font) override;
  void stroke(const layout::Route& route, layout::Ink ink) override;

  QColor colorOf(layout::Ink ink) const;

 private:
  struct Face {
    QFont font;
    QFontMetricsF metrics;
    std::unordered_map<std::string, double> widths;
  };

  QPainter* painter_;
  Scheme scheme_;
  std::vector<Face> faces_;
};

}  // namespace ql
