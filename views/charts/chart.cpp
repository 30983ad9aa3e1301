#include "views/charts/chart.h"

#include <qcustomplot.h>

#include <cmath>
#include <set>

#include "views/theme/text.h"

namespace ql {
namespace {

using Kind = Series::Kind;

constexpr int kMostDottedPoints = 120;
/// Qt takes a tenth of a second to draw more points than this smoothly, or with any pen but a hairline.
constexpr int kDense = 400;

QColor translucent(QColor color, float opacity) {
  color.setAlphaF(opacity);
  return color;
}

class CountTicker : public QCPAxisTickerLog {
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
    if (tick >= 1e6) return QString::number(tick / 1e6) + 'M';
    return tick >= 1e3 ? QString::number(tick / 1e3) + 'k' : QString::number(tick);
  }
};

QSharedPointer<QCPAxisTicker> wholeTicker() {
  auto ticker = QSharedPointer<QCPAxisTickerFixed>::create();
  ticker->setTickStep(1);
  ticker->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
  return ticker;
}

void styleAxis(QCPAxis* axis, const QString& label, const QSharedPointer<QCPAxisTicker>& ticker) {
  const bool vertical = axis->orientation() == Qt::Vertical;
  ticker->setTickCount(4);
  axis->setTicker(ticker);
  axis->setLabel(label);
  axis->setLabelPadding(axis->orientation() == Qt::Vertical ? 7 : 3);
  axis->setLabelFont(scaledFont(0.88));
  axis->setLabelColor(colors().muted);
  axis->setTickLabelFont(scaledFont(0.85));
  axis->setTickLabelColor(colors().muted);
  axis->setNumberFormat("g");
  axis->setSubTicks(false);
  axis->setTickLength(0, vertical ? 0 : 3);
  axis->setTickPen(colors().outline);
  axis->setBasePen(vertical ? QPen(Qt::NoPen) : QPen(colors().outline));
  axis->grid()->setPen(vertical ? QPen(colors().border, 0) : QPen(Qt::NoPen));
  axis->grid()->setZeroLinePen(QPen(colors().outline, 0));
}

/// Of marks in one row, those that an earlier one all but covers.
void dropHiddenMarks(QVector<double>& x, QVector<double>& y, double spacing) {
  std::set<double> taken;
  qsizetype kept = 0;
  for (qsizetype mark = 0; mark < x.size(); ++mark) {
    if (!taken.insert(std::floor(x[mark] / spacing)).second) continue;
    x[kept] = x[mark];
    y[kept++] = y[mark];
  }
  x.resize(kept);
  y.resize(kept);
}

struct Extent {
  double lowest = INFINITY;
  double highest = -INFINITY;

  void add(double value) {
    if (!std::isfinite(value)) return;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  QCPRange padded(double share) const {
    if (lowest > highest) return {0, 1};
    const double margin =
        lowest < highest ? (highest - lowest) * share : std::max(1.0, std::abs(lowest) * share);
    return {lowest - margin, highest + margin};
  }
};

}  // namespace

Chart::Chart(Plot plot) : canvas_(new QCustomPlot(this)) {
  canvas_->setAttribute(Qt::WA_TransparentForMouseEvents);
  canvas_->setFocusPolicy(Qt::NoFocus);
  canvas_->setLocale(QLocale::c());
  canvas_->axisRect()->setMinimumMargins({4, 8, 14, 2});
  setMinimumHeight(160);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  connect(&Theme::instance(), &Theme::changed, this, &Chart::draw);
  setPlot(std::move(plot));
}

void Chart::setPlot(Plot plot) {
  plot_ = std::move(plot);
  marked_ = -1;
  setAccessibleName(plot_.title);
  draw();
}

void Chart::makePickable() {
  setFocusPolicy(Qt::StrongFocus);
  setCursor(Qt::PointingHandCursor);
}

void Chart::draw() {
  canvas_->clearPlottables();
  canvas_->clearItems();
  canvas_->setBackground(colors().surface);
  const auto plainTicker = [] { return QSharedPointer<QCPAxisTicker>::create(); };
  styleAxis(canvas_->xAxis, plot_.xLabel, plot_.wholeX ? wholeTicker() : plainTicker());
  styleAxis(canvas_->yAxis, plot_.yLabel,
            plot_.logarithmicFrom ? QSharedPointer<CountTicker>::create() : plainTicker());
  setRanges();
  if (plot_.band) drawBand(*plot_.band);
  for (const Series& series : plot_.series) drawSeries(series);
  marker_ = new QCPItemStraightLine(canvas_);
  marker_->setPen(QPen(translucent(colors().accent, 0.3F), 6));
  marker_->setLayer("grid");
  canvas_->setGeometry(rect().adjusted(0, heading(nullptr), 0, 0));
  mark(marked_);
  update();
}

void Chart::setRanges() {
  Extent across;
  Extent up;
  bool fromZero = false;
  for (const Series& series : plot_.series) {
    const bool wide = series.kind == Kind::Bars || series.kind == Kind::Outline;
    fromZero |= wide;
    for (const double x : series.x) {
      across.add(x - (wide ? series.width / 2 : 0));
      across.add(x + (wide ? series.width / 2 : 0));
    }
    for (const double y : series.y) up.add(y);
  }
  if (plot_.band) {
    Extent& extent = plot_.band->along == Qt::Horizontal ? across : up;
    extent.add(plot_.band->from);
    extent.add(plot_.band->to);
  }
  if (fromZero) up.add(0);
  QCPRange range = up.padded(0.1);
  // The marks of infinite figures get a strip of their own, so that they are not read off the axis.
  const double strip = range.size() * 0.15;
  const auto holds = [this](double figure) {
    return std::ranges::any_of(
        plot_.series, [&](const Series& series) { return std::ranges::count(series.y, figure) > 0; });
  };
  if (holds(INFINITY)) range.upper += strip;
  if (holds(-INFINITY)) range.lower -= strip;
  if (fromZero && up.lowest == 0) range.lower = 0;
  if (plot_.logarithmicFrom)
    range = {*plot_.logarithmicFrom, std::max(20 * *plot_.logarithmicFrom, up.highest * 2)};
  canvas_->yAxis->setScaleType(plot_.logarithmicFrom ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
  canvas_->yAxis->setRange(range);
  canvas_->xAxis->setRange(across.padded(0.03));
}

void Chart::drawSeries(const Series& series) {
  const QColor color = colors().*series.color;
  const QCPRange range = canvas_->yAxis->range();
  const double inset = plot_.logarithmicFrom ? 0 : range.size() * 0.06;
  const bool marksEdge = series.kind == Kind::Triangles || series.kind == Kind::Crosses;
  QVector<double> x(series.x.begin(), series.x.end());
  QVector<double> y(series.y.begin(), series.y.end());
  for (double& value : y) {
    if (std::isinf(value))
      value = !marksEdge ? NAN : std::clamp(value, range.lower + inset, range.upper - inset);
    if (plot_.logarithmicFrom) value = std::max(value, *plot_.logarithmicFrom);
    if (std::isnan(value) && series.kind == Kind::Bars) value = 0;
  }
  if (series.kind == Kind::Bars) {
    auto* bars = new QCPBars(canvas_->xAxis, canvas_->yAxis);
    const double base = plot_.logarithmicFrom ? *plot_.logarithmicFrom : 0;
    for (qsizetype bar = 0; bar < y.size(); ++bar) {
      // QCustomPlot measures a bar from its base, and would draw a line for an empty one.
      if (y[bar] != base) bars->addData(x[bar], y[bar] - base);
    }
    bars->setWidth(series.width);
    bars->setBaseValue(base);
    // Without a pen, a bar narrower than a pixel would vanish, and that one may be the fault.
    const QColor fill = QColor::fromRgbF(std::lerp(colors().surface.redF(), color.redF(), 0.7F),
                                         std::lerp(colors().surface.greenF(), color.greenF(), 0.7F),
                                         std::lerp(colors().surface.blueF(), color.blueF(), 0.7F));
    bars->setPen(QPen(fill, 0));
    bars->setBrush(fill);
    bars->setAntialiased(false);
    return;
  }
  QCPGraph* graph = canvas_->addGraph();
  const bool dense = x.size() > kDense;
  graph->setPen(QPen(color, dense ? 0 : 1.5));
  graph->setAntialiasedScatters(!dense);
  if (series.kind == Kind::Outline && !x.isEmpty()) {
    x.prepend(x.first() - series.width);
    x.append(x.last() + series.width);
    y.prepend(range.lower);
    y.append(range.lower);
    graph->setLineStyle(QCPGraph::lsStepCenter);
  } else if (series.kind == Kind::Line) {
    const double size = x.size() <= kMostDottedPoints ? 5 : 2;
    graph->setScatterStyle(dense ? QCPScatterStyle(QCPScatterStyle::ssPlus, graph->pen(), Qt::NoBrush, size)
                                 : QCPScatterStyle(QCPScatterStyle::ssDisc, color, size));
  } else {
    graph->setLineStyle(QCPGraph::lsNone);
    if (marksEdge) dropHiddenMarks(x, y, canvas_->xAxis->range().size() / kDense);
    auto shape = series.kind == Kind::Triangles ? QCPScatterStyle::ssTriangle : QCPScatterStyle::ssCross;
    if (series.kind == Kind::Points) shape = QCPScatterStyle::ssDisc;
    graph->setScatterStyle(QCPScatterStyle(shape, graph->pen(), Qt::NoBrush, 8));
  }
  graph->setData(x, y);
}

void Chart::drawBand(const Band& band) {
  const bool across = band.along == Qt::Horizontal;
  const QCPRange x = across ? QCPRange(band.from, band.to) : canvas_->xAxis->range();
  const QCPRange y = across
                         ? canvas_->yAxis->range()
                         : QCPRange(std::max(band.from, plot_.logarithmicFrom.value_or(-HUGE_VAL)), band.to);
  auto* area = new QCPItemRect(canvas_);
  area->topLeft->setCoords(x.lower, y.upper);
  area->bottomRight->setCoords(x.upper, y.lower);
  area->setPen(Qt::NoPen);
  area->setBrush(translucent(colors().good, 0.1F));
  area->setLayer("grid");
  for (const double edge : {band.from, band.to}) {
    if (!across && edge < y.lower) continue;
    auto* line = new QCPItemStraightLine(canvas_);
    line->point1->setCoords(across ? QPointF(edge, y.lower) : QPointF(x.lower, edge));
    line->point2->setCoords(across ? QPointF(edge, y.upper) : QPointF(x.upper, edge));
    line->setPen(QPen(colors().good, 1, Qt::DashLine));
    line->setLayer("axes");
  }
}

int Chart::pointCount() const {
  return plot_.series.empty() ? 0 : static_cast<int>(plot_.series[0].x.size());
}

void Chart::mark(int point) {
  marked_ = point < pointCount() ? point : -1;
  marker_->setVisible(marked_ >= 0);
  if (marked_ >= 0) {
    marker_->point1->setCoords(plot_.series[0].x[marked_], 1);
    marker_->point2->setCoords(plot_.series[0].x[marked_], 2);
  }
  if (isVisible()) canvas_->replot(QCustomPlot::rpQueuedReplot);
}

QPoint Chart::positionOf(int point) const {
  return {static_cast<int>(canvas_->xAxis->coordToPixel(plot_.series[0].x[point])),
          canvas_->geometry().center().y()};
}

int Chart::pointNear(int x) const {
  if (pointCount() == 0) return -1;
  const double wanted = canvas_->xAxis->pixelToCoord(x);
  const std::vector<double>& all = plot_.series[0].x;
  const auto nearest = std::ranges::min_element(all, {}, [&](double at) { return std::abs(at - wanted); });
  return static_cast<int>(nearest - all.begin());
}

int Chart::heading(QPainter* painter) const {
  const QFont titleFont = scaledFont(1, QFont::DemiBold);
  const QFont legendFont = scaledFont(0.88);
  const int line = QFontMetrics(titleFont).height() + 2;
  std::vector<std::pair<QString, QColor>> legend;
  for (const Series& series : plot_.series) {
    if (!series.name.isEmpty() && !series.x.empty()) legend.emplace_back(series.name, colors().*series.color);
  }
  if (plot_.band && !plot_.band->name.isEmpty()) legend.emplace_back(plot_.band->name, colors().good);

  const auto widthOf = [&](const QString& name) {
    return QFontMetrics(legendFont).horizontalAdvance(name) + 24;
  };
  int legendWidth = 0;
  for (const auto& entry : legend) legendWidth += widthOf(entry.first);
  const QRect title =
      QFontMetrics(titleFont).boundingRect({0, 0, width(), line}, Qt::TextWordWrap, plot_.title);
  const bool beside = legend.empty() || title.width() + legendWidth + 12 <= width();
  QPoint at = beside ? QPoint(width() - legendWidth, 0) : QPoint(0, title.height() + 2);
  if (painter != nullptr) {
    painter->setFont(titleFont);
    painter->setPen(hasFocus() ? colors().accent : colors().text);
    painter->drawText(QRect(0, 1, width(), title.height()), Qt::TextWordWrap, plot_.title);
    painter->setFont(legendFont);
  }
  for (const auto& [name, color] : legend) {
    if (at.x() > 0 && at.x() + widthOf(name) > width()) at = {0, at.y() + line};
    if (painter != nullptr) {
      painter->setPen(Qt::NoPen);
      painter->setBrush(color);
      painter->drawRoundedRect(QRectF(at.x(), at.y() + line / 2.0 - 4, 8, 8), 2, 2);
      painter->setPen(colors().muted);
      painter->drawText(QRect(at.x() + 12, at.y(), widthOf(name), line), Qt::AlignVCenter, name);
    }
    at.rx() += widthOf(name);
  }
  return std::max(title.height() + 2, at.y() + line);
}

void Chart::paintEvent(QPaintEvent* /*event*/) {
  if (canvas_->bufferDevicePixelRatio() != devicePixelRatio()) {  // The window moved to another screen.
    canvas_->setBufferDevicePixelRatio(devicePixelRatio());
    canvas_->replot(QCustomPlot::rpQueuedReplot);
  }
  QPainter painter(this);
  painter.fillRect(rect(), colors().surface);
  painter.setRenderHint(QPainter::Antialiasing);
  heading(&painter);
}

bool Chart::event(QEvent* event) {
  if (event->type() == QEvent::Resize) canvas_->setGeometry(rect().adjusted(0, heading(nullptr), 0, 0));
  if (event->type() == QEvent::Show) canvas_->replot(QCustomPlot::rpQueuedRefresh);
  if (event->type() == QEvent::ToolTip && plot_.describe && pointCount() > 0) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainTooltip(plot_.describe(pointNear(help->x()))), this);
    return true;
  }
  return QWidget::event(event);
}

void Chart::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::LeftButton && pointCount() > 0) emit picked(pointNear(event->pos().x()));
}

void Chart::keyPressEvent(QKeyEvent* event) {
  if (pointCount() == 0 || (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right)) {
    QWidget::keyPressEvent(event);
    return;
  }
  emit picked(std::clamp(marked_ + (event->key() == Qt::Key_Left ? -1 : 1), 0, pointCount() - 1));
}

}  // namespace ql
