#include <QPainter>

#include <cmath>

#include "views/inspector/sections.h"

namespace ql {
namespace {

constexpr int kMapSide = 132;
constexpr int kStripHeight = 28;

double largestOf(const ErrorMap& map) {
  double largest = 0;
  for (std::int64_t cell = 0; cell < map.rows() * map.columns(); ++cell)
    largest = std::fmax(largest, map.errorAt(cell / map.columns(), cell % map.columns()));
  return largest;
}

class ErrorMapView : public QWidget {
 public:
  /// `picture` is the sample's, or absent.
  ErrorMapView(ErrorMap map, Tensor picture) : map_(std::move(map)), picture_(std::move(picture)) {
    setObjectName("errorMap");
    setAccessibleName(qtr("Where the error lies"));
    setFixedHeight(map_.rows() == 1 ? kStripHeight : kMapSide);
  }

 private:
  void paintEvent(QPaintEvent* /*event*/) override {
    const double largest = largestOf(map_);
    QImage cells(static_cast<int>(map_.columns()), static_cast<int>(map_.rows()), QImage::Format_ARGB32);
    for (int cell = 0; cell < cells.width() * cells.height(); ++cell) {
      const double error = map_.errorAt(cell / cells.width(), cell % cells.width());
      QColor color = std::isnan(error) ? colors().faint : colors().quantized;
      if (!std::isnan(error)) color.setAlphaF(static_cast<float>(error / largest));
      cells.setPixelColor(cell % cells.width(), cell / cells.width(), color);
    }
    QPainter painter(this);
    const QRect area = map_.rows() == 1
                           ? rect()
                           : QRect({}, cells.size().scaled(width() / 2 - 4, height(), Qt::KeepAspectRatio));
    painter.fillRect(area, colors().sunken);
    painter.drawImage(area, cells);
    if (!picture_ || map_.rows() == 1) return;
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(area.translated(area.width() + 8, 0),
                      QImage(picture_.values<std::uint8_t>().data(), static_cast<int>(picture_.dim(1)),
                             static_cast<int>(picture_.dim(0)), 3 * picture_.dim(1), QImage::Format_RGB888));
  }

  ErrorMap map_;
  Tensor picture_;
};

}  // namespace

void addErrorMap(QVBoxLayout* body, const Comparison& comparison, const LayerResult& layer) {
  const ErrorMap& map = layer.errorMap;
  if (map.samples() == 0 || largestOf(map) == 0) return;
  const bool ofOnePicture = comparison.samples.size() == 1 && !comparison.portraits.empty();
  addHeading(body, qtr("Where the error lies"));
  body->addWidget(new ErrorMapView(map, ofOnePicture ? comparison.portraits.front().picture : Tensor()));
  body->addWidget(
      plainLabel(qtr("Accumulated error by position, on {} samples. Full colour is a root mean square of {}.",
                     map.samples(), formatNumber(largestOf(map))),
                 TextRole::Caption));
}

}  // namespace ql
