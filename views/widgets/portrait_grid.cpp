#include "views/widgets/portrait_grid.h"

#include <QAbstractButton>
#include <QPainter>
#include <QSvgRenderer>

#include "core/report/portrait_drawing.h"
#include "core/report/tables/tables.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr int kNarrowestPortrait = 370;
constexpr int kWidestPortrait = 620;
constexpr int kMostColumns = 3;

class PortraitCard : public QAbstractButton {
 public:
  PortraitCard(std::shared_ptr<const Portrait> portrait, QWidget* parent)
      : QAbstractButton(parent), portrait_(std::move(portrait)) {
    setObjectName("portrait");
    setAccessibleName(qtr("{}: {}", titleOf(*portrait_), portrait_->sentence));
    setToolTip(plainTooltip(accessibleName() + '\n' + qtr("Click to colour the graphs by this sample.")));
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
  }

  int heightForWidth(int width) const override {
    return headingHeight() + (width - 2 * kGap) * kPortraitHeight / kPortraitWidth + kGap;
  }

 private:
  int headingHeight() const { return 2 * fontMetrics().height() + kGap + 6; }

  void paintEvent(QPaintEvent* /*event*/) override {
    if (std::exchange(drawnIn_, colors().text) != colors().text)
      drawing_.load(QByteArray::fromStdString(
          drawPortrait(*portrait_, {colors().text.name().toStdString(), font().family().toStdString()})));
    QPainter painter(this);
    painter.setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
    painter.setBrush(colors().surface);
    painter.setPen(hasFocus() || underMouse() ? colors().accent : colors().border);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);
    QRect line(kGap, kGap - 2, width() - 2 * kGap, fontMetrics().height());
    const auto write = [&](const std::string& text, const QColor& color, QFont::Weight weight,
                           Qt::TextElideMode elision) {
      painter.setFont(scaledFont(1, weight));
      painter.setPen(color);
      painter.drawText(line, Qt::TextSingleLine,
                       painter.fontMetrics().elidedText(qs(text), elision, line.width()));
      line.translate(0, line.height() + 1);
    };
    write(titleOf(*portrait_), colors().text, QFont::DemiBold, Qt::ElideMiddle);
    write(portrait_->sentence, colors().of(toneOf(portrait_->answers)), QFont::Normal, Qt::ElideRight);
    drawing_.render(&painter, QRect(kGap, headingHeight(), line.width(), height() - headingHeight() - kGap));
  }

  std::shared_ptr<const Portrait> portrait_;
  QSvgRenderer drawing_;
  QColor drawnIn_;
};

}  // namespace

PortraitGrid::PortraitGrid(Workspace& workspace, const std::shared_ptr<const Comparison>& comparison,
                           Rows rows)
    : rows_(rows) {
  for (const Portrait& portrait : comparison->portraits) {
    auto* card = new PortraitCard({comparison, &portrait}, this);
    cards_.push_back(card);
    connect(card, &QAbstractButton::clicked, this, [&workspace, comparison, sample = portrait.sample] {
      // A sample that is examined alone is the first of its own comparison.
      if (comparison == workspace.documents.wholeComparison()) workspace.documents.examine(sample);
      workspace.showPage("graphs");
    });
  }
}

void PortraitGrid::resizeEvent(QResizeEvent* /*event*/) {
  const int columns = std::clamp((width() + kGap) / (kNarrowestPortrait + kGap), 1, kMostColumns);
  const int cardWidth = std::min(kWidestPortrait, (width() + kGap) / columns - kGap);
  int bottom = 0;
  for (int index = 0; index < cards_.size(); ++index) {
    QWidget* card = cards_[index];
    const int cardHeight = card->heightForWidth(cardWidth);
    card->setGeometry(index % columns * (cardWidth + kGap), index / columns * (cardHeight + kGap), cardWidth,
                      cardHeight);
    card->setHidden(rows_ == Rows::One && index >= columns);
    if (!card->isHidden()) bottom = card->geometry().bottom() + 1;
  }
  setFixedHeight(bottom);
}

}  // namespace ql
