#include "views/graph/qt_canvas.h"

#include <QPainter>
#include <QPainterPath>

#include "views/theme/text.h"
#include "views/theme/theme.h"

namespace ql {
namespace {

// A name may be any length and hold any byte, but a card has room for one short line, and SVG for no
// controls.
QString lineOf(const std::string& text) {
  constexpr qsizetype kEnds = 60;
  QString line = qs(text);
  if (line.size() > 2 * kEnds) line = line.left(kEnds) + "…" + line.right(kEnds);
  for (QChar& letter : line) {
    if (letter.category() == QChar::Other_Control || letter.isNonCharacter())
      letter = QChar::ReplacementCharacter;
  }
  return line;
}

}  // namespace

using layout::Align;
using layout::Ink;
using layout::Rounded;

Scheme currentScheme() { return colors().dark ? Scheme::Dark : Scheme::Light; }

QtCanvas::QtCanvas(QPainter* painter, Scheme scheme, const QFont& font) : painter_(painter), scheme_(scheme) {
  for (int index = 0; index < layout::kFontCount; ++index) {
    const auto [pixels, bold] = infoOf(static_cast<layout::Font>(index));
    QFont face = font;
    face.setPixelSize(pixels);
    face.setWeight(bold ? QFont::DemiBold : QFont::Normal);
    face.setHintingPreference(QFont::PreferNoHinting);  // So that widths hold at every zoom.
    faces_.push_back({face, QFontMetricsF(face)});
  }
}

QColor QtCanvas::colorOf(Ink ink) const { return {ink.in(scheme_).packed()}; }

void QtCanvas::fill(const layout::Rect& rect, Rounded corners, Ink ink) {
  const QRectF area = toQt(rect);
  if (corners == Rounded::None) return painter_->fillRect(area, colorOf(ink));
  constexpr double kRadius = layout::metrics::kRadius;
  painter_->setPen(Qt::NoPen);
  painter_->setBrush(colorOf(ink));
  painter_->drawRoundedRect(area, kRadius, kRadius);
  if (corners == Rounded::Top) painter_->fillRect(area.adjusted(0, kRadius, 0, 0), colorOf(ink));
  if (corners == Rounded::Bottom) painter_->fillRect(area.adjusted(0, 0, 0, -kRadius), colorOf(ink));
}

void QtCanvas::outline(const layout::Rect& rect, Ink ink) {
  painter_->setPen(QPen(colorOf(ink), 0));
  painter_->setBrush(Qt::NoBrush);
  painter_->drawRoundedRect(toQt(rect), layout::metrics::kRadius, layout::metrics::kRadius);
}

double QtCanvas::measure(const std::string& text, layout::Font font) {
  Face& face = faces_[static_cast<int>(font)];
  const auto [entry, added] = face.widths.try_emplace(text);
  if (added) entry->second = face.metrics.horizontalAdvance(lineOf(text));
  return entry->second;
}

void QtCanvas::write(const layout::Rect& rect, const std::string& text, layout::Font font, Align align,
                     Ink ink) {
  if (text.empty()) return;
  const Face& face = faces_[static_cast<int>(font)];
  QString line = lineOf(text);
  double width = measure(text, font);
  if (width > rect.width + 0.5) {
    line = face.metrics.elidedText(line, Qt::ElideMiddle, rect.width);
    width = face.metrics.horizontalAdvance(line);
  }
  const double spare = rect.width - width;
  painter_->setFont(face.font);
  painter_->setPen(colorOf(ink));
  painter_->drawText(QPointF(rect.x + (align == Align::Left    ? 0
                                       : align == Align::Right ? spare
                                                               : spare / 2),
                             rect.center().y + face.metrics.capHeight() / 2),
                     line);
}

void QtCanvas::stroke(const layout::Route& route, Ink ink) {
  const QColor color = colorOf(ink);
  QPainterPath path({route[0].x, route[0].y});
  for (std::size_t step = 1; step < route.size(); ++step) {
    const auto [x, y] = route[step];
    const layout::Point from = route[step - 1];
    const double middle = (from.y + y) / 2;
    if (from.x == x) {
      path.lineTo(x, y);
    } else {
      path.cubicTo(from.x, middle, x, middle, x, y);
    }
  }
  painter_->strokePath(path, QPen(color, 0));
  const QPointF tip(route.back().x, route.back().y);
  const std::array head{tip, tip + QPointF(-3.5, -6), tip + QPointF(3.5, -6)};
  painter_->setPen(Qt::NoPen);
  painter_->setBrush(color);
  painter_->drawConvexPolygon(head.data(), head.size());
}

}  // namespace ql
