#pragma once

#include <QWidget>

#include <functional>
#include <optional>
#include <vector>

#include "views/theme/theme.h"

class QCPItemStraightLine;
class QCustomPlot;

namespace ql {

struct Series {
  enum class Kind : std::uint8_t { Bars, Outline, Line, Points, Triangles, Crosses };
  Kind kind = Kind::Bars;
  QString name;  ///< For the legend; empty to stay out of it.
  QColor Colors::* color = &Colors::accent;
  std::vector<double> x;
  std::vector<double> y;  ///< NaN leaves a gap. Infinity is drawn at the edge of the chart.
  double width = 0.8;     ///< Of a bar, or of a step of an outline.
};

struct Band {
  Qt::Orientation along = Qt::Horizontal;
  double from = 0;
  double to = 0;  ///< The same as `from` for a line.
  QString name;
};

struct Plot {
  QString title;
  QString xLabel;
  QString yLabel;
  std::vector<Series> series;
  std::optional<Band> band;
  std::optional<double> logarithmicFrom;  ///< Where the y axis starts, if it is logarithmic.
  bool wholeX = false;
  /// The tooltip for a point of the first series, as plain text.
  std::function<QString(int point)> describe;
};

/// Draws a Plot in the theme's colours. The only user of QCustomPlot.
class Chart : public QWidget {
  Q_OBJECT

 public:
  explicit Chart(Plot plot = {});

  void setPlot(Plot plot);
  const Plot& plot() const { return plot_; }
  /// Lets the mouse and the arrow keys pick points of the first series.
  void makePickable();
  /// A negative point takes the mark away.
  void mark(int point);
  int marked() const { return marked_; }
  /// Where a point of the first series is drawn, in this widget.
  QPoint positionOf(int point) const;

 signals:
  void picked(int point);

 private:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

  void draw();
  void setRanges();
  void drawSeries(const Series& series);
  void drawBand(const Band& band);
  int pointCount() const;
  int pointNear(int x) const;
  /// Lays the title and the legend out, paints them unless `painter` is null, and returns their height.
  int heading(QPainter* painter) const;

  Plot plot_;
  QCustomPlot* canvas_;
  QCPItemStraightLine* marker_ = nullptr;
  int marked_ = -1;
};

}  // namespace ql
