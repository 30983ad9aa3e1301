#include "views/graph/graph_view.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

#include "views/graph/hit_text.h"
#include "views/graph/qt_canvas.h"
#include "views/theme/text.h"
#include "views/theme/theme.h"

namespace ql {
namespace {

using layout::Direction;
using layout::Point;
using layout::Rect;

constexpr double kLargestZoom = 3;
/// The smallest text of a card is then over 9 pixels high.
constexpr double kReadableZoom = 0.95;
constexpr double kZoomStep = 1.25;

}  // namespace

GraphView::GraphView() {
  setFocusPolicy(Qt::StrongFocus);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumSize(120, 100);
}

void GraphView::setSheet(SheetPtr sheet) {
  if (!sheet || !sheet_ || sheet->scene != sheet_->scene) highlights_ = {};
  sheet_ = std::move(sheet);
  update();
  emit moved();
}

void GraphView::setHighlights(Highlights highlights) {
  highlights_ = std::move(highlights);
  setAccessibleDescription(highlights_.current == kNone ? QString()
                                                        : describe(*sheet_, hitOf(highlights_.current)));
  update();
  emit moved();
}

Rect GraphView::visibleArea() const {
  const Point corner = toScene({0, 0});
  return {corner.x, corner.y, width() / zoom_, height() / zoom_};
}

QPointF GraphView::toWidget(Point point) const {
  return {(point.x - center_.x) * zoom_ + width() / 2.0, (point.y - center_.y) * zoom_ + height() / 2.0};
}

Point GraphView::toScene(QPointF position) const {
  return {center_.x + (position.x() - width() / 2.0) / zoom_,
          center_.y + (position.y() - height() / 2.0) / zoom_};
}

double GraphView::zoomThatFits() const {
  const Rect& bounds = sheet_->scene->bounds;
  return std::min({1.0, width() / bounds.width, height() / bounds.height});
}

void GraphView::lookAt(Point center, double zoom) {
  if (!sheet_) return;
  const Rect& bounds = sheet_->scene->bounds;
  homeWidth_ = 0;
  zoom_ = zoom;
  center_ = {std::clamp(center.x, bounds.x, bounds.right()), std::clamp(center.y, bounds.y, bounds.bottom())};
  update();
  emit moved();
}

void GraphView::goHome(double width) {
  if (!sheet_) return;
  const Rect& bounds = sheet_->scene->bounds;
  const double zoom = std::clamp(this->width() / width, kReadableZoom, 1.0);
  // Of a graph that does not fit, the main path at x = 0 is in the middle.
  lookAt({width * zoom < this->width() + 1 ? bounds.center().x : 0, bounds.y + height() / zoom / 2}, zoom);
  homeWidth_ = width;
}

void GraphView::reveal(int item, double y) {
  const Rect& rect = sheet_->scene->items[item].rect;
  const double zoom = std::max(zoom_, kReadableZoom);
  const double reach = std::max(0.0, (width() / zoom - rect.width) / 2 - 12);
  lookAt({std::clamp(center_.x, rect.center().x - reach, rect.center().x + reach),
          rect.center().y - (y - height() / 2.0) / zoom},
         zoom);
}

void GraphView::steer(Point center, double zoom) {
  const double before = center_.x;
  lookAt(center, zoom);
  emit steered(center_.x - before);
}

void GraphView::steerTo(Point center) { steer(center, zoom_); }

void GraphView::panBy(QPointF pixels) {
  steerTo({center_.x - pixels.x() / zoom_, center_.y - pixels.y() / zoom_});
}

void GraphView::zoomAround(QPointF position, double factor) {
  if (!sheet_) return;
  const Point fixed = toScene(position);
  const double zoom = std::clamp(zoom_ * factor, std::min({0.2, zoom_, zoomThatFits()}), kLargestZoom);
  steer({std::lerp(fixed.x, center_.x, zoom_ / zoom), std::lerp(fixed.y, center_.y, zoom_ / zoom)}, zoom);
}

void GraphView::zoomBy(double factor) { zoomAround(QRectF(rect()).center(), factor); }

void GraphView::fitAll() {
  if (!sheet_) return;
  steer(sheet_->scene->bounds.center(), zoomThatFits());
}

GraphHit GraphView::hitOf(int item) const {
  if (item == kNone) return {};
  const layout::Scene::Item& shown = sheet_->scene->items[item];
  return {.item = item,
          .node = shown.card == kNone ? kNone : sheet_->drawing().cards[shown.card].node,
          .scope = shown.scope};
}

GraphHit GraphView::hitAt(QPointF position) const {
  if (!sheet_) return {};
  const layout::Scene& scene = *sheet_->scene;
  const Point point = toScene(position);
  QtCanvas ruler(nullptr, Scheme::Light, font());
  layout::ScenePainter painter(scene, sheet_->overlay, ruler);
  const auto quantizerAt = [&](const auto& holder) -> int {
    for (const auto& [rect, badge] : painter.badgesOf(holder)) {
      if (rect.contains(point)) return badge->quantizer;
    }
    return kNone;
  };
  for (int item = 0; item < scene.items.size(); ++item) {
    if (!scene.items[item].rect.grown(12, layout::metrics::kLabel).contains(point)) continue;
    if (const int found = quantizerAt(scene.items[item]); found != kNone)
      return {.item = item, .quantizer = found};
  }
  for (const layout::Scene::Wire& wire : scene.wires) {
    if (const int found = quantizerAt(wire); found != kNone) return {.item = wire.from, .quantizer = found};
  }

  GraphHit hit = hitOf(scene.itemAt(point));
  if (hit.node != kNone) {
    const layout::Card& card = sheet_->drawing().cards[scene.items[hit.item].card];
    const double segment =
        (point.y - scene.items[hit.item].rect.y - topOfSegments(card)) / layout::metrics::kSegment;
    if (segment >= 0 && segment < card.segments.size())
      hit.node = card.segments[static_cast<int>(segment)].node;
  }
  if (const int frame = scene.frameAt(point); hit.item == kNone && frame != kNone)
    hit.scope = scene.frames[frame].scope;
  return hit;
}

bool GraphView::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip && sheet_) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainTooltip(describe(*sheet_, hitAt(help->pos()))), this);
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture)
      zoomAround(gesture->position(), 1 + gesture->value());
    return true;
  }
  return QWidget::event(event);
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  QtCanvas canvas(&painter, currentScheme(), font());
  painter.fillRect(rect(), canvas.colorOf(layout::inks::kPaper));
  if (!sheet_) return;
  // On the middle of a pixel, thin lines are sharp.
  painter.translate(QPointF(toWidget({}).toPoint()) + QPointF(0.5, 0.5));
  painter.scale(zoom_, zoom_);
  paintSheet(painter, canvas, *sheet_, highlights_, visibleArea().grown(2, 2), zoom_);
  if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
    painter.resetTransform();
    painter.setPen(QPen(colors().accent, 2));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(rect());
  }
}

void GraphView::resizeEvent(QResizeEvent* /*event*/) {
  if (atHome()) goHome(homeWidth_);
  emit moved();
}

void GraphView::wheelEvent(QWheelEvent* event) {
  constexpr double kNotch = 120;
  if (event->modifiers().testFlag(Qt::ControlModifier))
    return zoomAround(event->position(), std::pow(kZoomStep, event->angleDelta().y() / kNotch));
  QPointF pixels =
      event->pixelDelta().isNull() ? QPointF(event->angleDelta()) * 0.8 : QPointF(event->pixelDelta());
  if (event->modifiers().testFlag(Qt::ShiftModifier) && pixels.x() == 0) pixels = pixels.transposed();
  panBy(pixels);
}

void GraphView::mousePressEvent(QMouseEvent* event) {
  lastPointer_ = event->position();
  dragging_ = false;
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  if (!event->buttons().testAnyFlags(Qt::LeftButton | Qt::MiddleButton)) return;
  const QPointF way = event->position() - lastPointer_;
  if (!dragging_ && way.manhattanLength() < QApplication::startDragDistance() / 2.0) return;
  dragging_ = true;
  setCursor(Qt::ClosedHandCursor);
  lastPointer_ = event->position();
  panBy(way);
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
  unsetCursor();
  if (dragging_ || event->button() != Qt::LeftButton || !sheet_) return;
  const GraphHit hit = hitAt(event->position());
  // A frame's title is its close button, and a group's plus sign its open button.
  constexpr double kSign = 24;
  const bool onSign = hit.scope != kNone &&
                      (hit.item == kNone ||
                       toScene(event->position()).x > sheet_->scene->items[hit.item].rect.right() - kSign);
  if (onSign) {
    emit activated(hit);
  } else {
    emit chosen(hit);
  }
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
  mousePressEvent(event);
  dragging_ = true;  // The release that follows is no click.
  const GraphHit hit = hitAt(event->position());
  if (event->button() == Qt::LeftButton && hit.item != kNone && hit.quantizer == kNone) emit activated(hit);
}

void GraphView::contextMenuEvent(QContextMenuEvent* event) {
  if (!sheet_) return;
  const bool byKey = event->reason() == QContextMenuEvent::Keyboard;
  emit menuRequested(byKey ? hitOf(highlights_.current) : hitAt(event->pos()), event->globalPos());
}

void GraphView::moveTo(int item) {
  if (item == kNone) return;
  const Rect rect = sheet_->scene->items[item].rect.grown(0, 30);
  const double margin = std::min(rect.height * zoom_, static_cast<double>(height())) / 2;
  reveal(item, std::clamp(toWidget(rect.center()).y(), margin, height() - margin));
  emit chosen(hitOf(item));
}

void GraphView::step(Direction direction) {
  const layout::Scene& scene = *sheet_->scene;
  moveTo(highlights_.current == kNone ? scene.itemNearest(center_)
                                      : neighbourOf(scene, highlights_.current, direction));
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  if (!sheet_ || sheet_->scene->items.empty()) return event->ignore();
  const layout::Scene& scene = *sheet_->scene;
  switch (event->key()) {
    case Qt::Key_Up:
      return step(Direction::Up);
    case Qt::Key_Down:
      return step(Direction::Down);
    case Qt::Key_Left:
      return step(Direction::Left);
    case Qt::Key_Right:
      return step(Direction::Right);
    case Qt::Key_Home:
      return moveTo(scene.itemNearest({0, scene.bounds.y}));
    case Qt::Key_End:
      return moveTo(scene.itemNearest({0, scene.bounds.bottom()}));
    case Qt::Key_PageUp:
      return panBy({0, 0.85 * height()});
    case Qt::Key_PageDown:
      return panBy({0, -0.85 * height()});
    case Qt::Key_Plus:
    case Qt::Key_Equal:
      return zoomBy(kZoomStep);
    case Qt::Key_Minus:
      return zoomBy(1 / kZoomStep);
    case Qt::Key_0:
      return fitAll();
    case Qt::Key_1:
      return zoomBy(1 / zoom_);
    case Qt::Key_Return:
    case Qt::Key_Enter:
      return activated(hitOf(highlights_.current));
    case Qt::Key_Backspace:
      return leaveRequested();
    default:
      event->ignore();
  }
}

}  // namespace ql
