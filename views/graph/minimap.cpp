#include "views/graph/minimap.h"

#include <QCoreApplication>
#include <QMouseEvent>
#include <QPainter>

#include "views/graph/graph_view.h"
#include "views/graph/qt_canvas.h"
#include "views/theme/text.h"
#include "views/theme/theme.h"

namespace ql {
namespace {

constexpr int kWidth = 34;
constexpr double kInset = 3;
constexpr double kLargestScale = 0.25;

QRectF atLeast(const QRectF& rect, double size) {
  QRectF grown({}, rect.size().expandedTo({size, size}));
  grown.moveCenter(rect.center());
  return grown;
}

}  // namespace

Minimap::Minimap(GraphView& view) : view_(view) {
  setObjectName("minimap");
  setAccessibleName(qtr("Minimap"));
  setFixedWidth(kWidth);
  setCursor(Qt::PointingHandCursor);
  connect(&view, &GraphView::moved, this, qOverload<>(&QWidget::update));
}

QTransform Minimap::transform() const {
  const layout::Rect& bounds = view_.sheet()->scene->bounds;
  return QTransform::fromTranslate(kInset, kInset)
      .scale((width() - 2 * kInset) / bounds.width,
             std::min(kLargestScale, (height() - 2 * kInset) / bounds.height))
      .translate(-bounds.x, -bounds.y);
}

void Minimap::redraw() {
  const Sheet& sheet = *view_.sheet();
  const layout::Scene& scene = *sheet.scene;
  pictured_ = view_.sheet();
  scheme_ = currentScheme();
  picture_ = QImage(size() * devicePixelRatioF(), QImage::Format_ARGB32_Premultiplied);
  picture_.setDevicePixelRatio(devicePixelRatioF());
  picture_.fill(Qt::transparent);

  // The worst are painted last, so that none hides behind the many that share its pixel.
  std::vector<std::pair<double, const layout::Scene::Item*>> ranked;
  for (const layout::Scene::Item& item : scene.items) {
    const layout::Mark* mark = worstMarkOf(sheet.overlay, item);
    ranked.emplace_back(mark ? mark->rank : std::numeric_limits<double>::infinity(), &item);
  }
  std::ranges::sort(ranked, std::greater{});
  QPainter painter(&picture_);
  const QTransform toMap = transform();
  for (const auto& [rank, item] : ranked) {
    painter.fillRect(atLeast(toMap.mapRect(toQt(item->rect)), 2),
                     QColor(distantInkOf(scene, sheet.overlay, *item).in(scheme_).packed()));
  }
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), colors().surface);
  painter.fillRect(0, 0, 1, height(), colors().border);
  if (!view_.sheet()) return;
  if (pictured_.lock() != view_.sheet() || scheme_ != currentScheme() ||
      picture_.size() != size() * devicePixelRatioF())
    redraw();
  painter.drawImage(0, 0, picture_);

  const QTransform toMap = transform();
  const Highlights& highlights = view_.highlights();
  const auto tick = [&](std::size_t item, double length) {
    const double y = toMap.mapRect(toQt(view_.sheet()->scene->items[item].rect)).center().y();
    painter.fillRect(QRectF(width() - length, y - 1, length, 2), colors().accent);
  };
  for (std::size_t item = 0; item < highlights.found.size(); ++item) {
    if (highlights.found[item]) tick(item, 6);
  }
  if (highlights.current != kNone) tick(highlights.current, width());

  const QRectF seen =
      atLeast(toMap.mapRect(toQt(view_.visibleArea())), 8) & QRectF(rect()).adjusted(2, 1, -1, -1);
  QColor tint = colors().text;
  tint.setAlphaF(0.07F);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setBrush(tint);
  painter.setPen(colors().faint);
  painter.drawRoundedRect(seen, 3, 3);
}

void Minimap::mousePressEvent(QMouseEvent* event) {
  if (!view_.sheet() || !event->buttons().testFlag(Qt::LeftButton)) return;
  const QPointF point = transform().inverted().map(event->position());
  const layout::Rect& bounds = view_.sheet()->scene->bounds;
  view_.steerTo({view_.visibleArea().width >= bounds.width ? bounds.center().x : point.x(), point.y()});
}

void Minimap::wheelEvent(QWheelEvent* event) { QCoreApplication::sendEvent(&view_, event); }

}  // namespace ql
