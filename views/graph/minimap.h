#pragma once

#include <QImage>
#include <QWidget>

#include "views/graph/sheet.h"

namespace ql {

class GraphView;

/// The whole graph as a narrow strip beside its view. Click or drag to go there.
class Minimap : public QWidget {
 public:
  explicit Minimap(GraphView& view);

 private:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override { mousePressEvent(event); }
  void wheelEvent(QWheelEvent* event) override;

  /// Networks are long and thin, so the two directions have scales of their own.
  QTransform transform() const;
  void redraw();

  GraphView& view_;
  QImage picture_;
  std::weak_ptr<const Sheet> pictured_;
  Scheme scheme_ = Scheme::Light;
};

}  // namespace ql
