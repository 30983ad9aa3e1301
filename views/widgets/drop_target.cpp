#include "views/widgets/drop_target.h"

#include <QPainter>

#include "core/report/tables/tables.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr const char* kSideProperty = "dropSide";

}  // namespace

void takeDropsFor(Side side, QWidget* widget) { widget->setProperty(kSideProperty, static_cast<int>(side)); }

std::optional<Side> sideTakingDropsAt(const QWidget* widget) {
  for (; widget != nullptr; widget = widget->parentWidget()) {
    const QVariant side = widget->property(kSideProperty);
    if (side.isValid()) return static_cast<Side>(side.toInt());
  }
  return std::nullopt;
}

DropTarget::DropTarget(Workspace& workspace, Side side) : side_(side) {
  takeDropsFor(side, this);
  setAccessibleName(side == Side::Reference ? qtr("Reference model") : qtr("Quantized model"));
  setCursor(Qt::PointingHandCursor);
  setAutoDefault(true);
  setFocusPolicy(Qt::TabFocus);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  connect(this, &QPushButton::clicked, this, [this, &workspace] { askForModel(workspace, this, side_); });
}

QSize DropTarget::sizeHint() const { return {320, fontMetrics().height() * 11}; }
QSize DropTarget::minimumSizeHint() const { return {220, fontMetrics().height() * 10}; }

void DropTarget::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  const bool lit = underMouse() || hasFocus();
  painter.setPen(QPen(lit ? colors().accent : colors().outline, 1.5, Qt::DashLine));
  painter.setBrush(lit ? colors().selection : colors().surface);
  painter.drawRoundedRect(QRectF(rect()).adjusted(1, 1, -1, -1), 12, 12);

  const int line = fontMetrics().height();
  const int middle = height() / 2;
  ql::icon(side_ == Side::Reference ? "model" : "quantizers", Tone::Note)
      .paint(&painter, {width() / 2 - 18, middle - line - 40, 36, 36});
  painter.setPen(colors().text);
  painter.setFont(scaledFont(1.15, QFont::DemiBold));
  painter.drawText(QRect(0, middle - line / 2, width(), line * 2), Qt::AlignHCenter, accessibleName());
  painter.setPen(colors().muted);
  painter.setFont(font());
  painter.drawText(QRect(kGap, middle + line + 2, width() - 2 * kGap, line * 4),
                   Qt::AlignHCenter | Qt::TextWordWrap,
                   side_ == Side::Reference ? qtr("Drop the float model here, or click to choose it")
                                            : qtr("Drop its quantized version here, or click to choose it"));
}

}  // namespace ql
