#pragma once

#include <QWidget>

#include "views/graph/sheet_painting.h"

namespace ql {

/// What lies under the pointer, or has the keyboard's focus.
struct GraphHit {
  int item = kNone;
  NodeId node = kNone;    ///< The item's operator, or one of its segments.
  int quantizer = kNone;  ///< On a badge.
  int scope = kNone;      ///< On a closed group, or on the title of an open one.
};

/// Shows a sheet, pans and zooms it, and says what the user points at. It knows nothing of the selection.
class GraphView : public QWidget {
  Q_OBJECT

 public:
  GraphView();

  const SheetPtr& sheet() const { return sheet_; }
  /// Highlights are cleared when the scene is another.
  void setSheet(SheetPtr sheet);
  const Highlights& highlights() const { return highlights_; }
  void setHighlights(Highlights highlights);

  double zoom() const { return zoom_; }
  layout::Point center() const { return center_; }
  layout::Rect visibleArea() const;
  QPointF toWidget(layout::Point point) const;
  GraphHit hitOf(int item) const;

  // These are the program's moves, and emit no steered().
  void lookAt(layout::Point center, double zoom);
  /// Shows the top of the graph, at a size that suits graphs `width` wide, until something else moves the
  /// view.
  void goHome(double width);
  bool atHome() const { return homeWidth_ > 0; }
  /// Puts the middle of an item at that height in the view, and zooms in if it could not be read.
  void reveal(int item, double y);

  // These are the user's.
  void steerTo(layout::Point center);
  void zoomBy(double factor);
  void fitAll();

 signals:
  void moved();
  void steered(double across);
  void chosen(const ql::GraphHit& hit);
  /// By a double click or Enter.
  void activated(const ql::GraphHit& hit);
  /// By Backspace.
  void leaveRequested();
  void menuRequested(const ql::GraphHit& hit, QPoint globalPosition);

 private:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

  layout::Point toScene(QPointF position) const;
  GraphHit hitAt(QPointF position) const;
  double zoomThatFits() const;
  void steer(layout::Point center, double zoom);
  void zoomAround(QPointF position, double factor);
  void panBy(QPointF pixels);
  void step(layout::Direction direction);
  void moveTo(int item);

  SheetPtr sheet_;
  Highlights highlights_;
  layout::Point center_;
  double zoom_ = 1;
  double homeWidth_ = 0;
  QPointF lastPointer_;
  bool dragging_ = false;
};

}  // namespace ql
