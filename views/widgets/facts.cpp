#include "views/widgets/facts.h"

#include <QGridLayout>
#include <QPainter>
#include <QPushButton>

namespace ql {
namespace {

constexpr int kWidestName = 130;

class NameLink : public QPushButton {
 public:
  explicit NameLink(const QString& name) : name_(name) {
    setAccessibleName(name);
    setToolTip(plainTooltip(name));
    setCursor(Qt::PointingHandCursor);
    setFocusPolicy(Qt::TabFocus);
    setAutoDefault(true);
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
  }
  QSize sizeHint() const override {
    return {fontMetrics().horizontalAdvance(name_) + 2, fontMetrics().height()};
  }
  QSize minimumSizeHint() const override { return {0, fontMetrics().height()}; }

 private:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    QFont face = font();
    face.setUnderline(hasFocus() || underMouse());
    painter.setFont(face);
    painter.setPen(colors().accent);
    painter.drawText(rect(), Qt::AlignVCenter | Qt::TextSingleLine,
                     fontMetrics().elidedText(name_, Qt::ElideMiddle, width()));
  }
  QString name_;
};

}  // namespace

Facts::Facts(const QStringList& titles) : grid_(new QGridLayout(this)) {
  grid_->setContentsMargins({});
  grid_->setHorizontalSpacing(kGap);
  grid_->setVerticalSpacing(5);
  grid_->setColumnStretch(1, 1);
  for (int index = 0; index < titles.size(); ++index) {
    grid_->addWidget(new ElidedLabel(titles[index], TextRole::Caption), 0, index + 1);
    grid_->setColumnStretch(index + 1, 1);
  }
}

int Facts::addName(const QString& name) {
  const int line = grid_->rowCount();
  auto* label = new ElidedLabel(name, TextRole::Muted);
  label->setFixedWidth(std::min(kWidestName, label->fontMetrics().horizontalAdvance(name) + 2));
  grid_->addWidget(label, line, 0, Qt::AlignTop);
  return line;
}

void Facts::add(const QString& name, const QString& value) {
  if (!value.isEmpty()) add(name, QStringList{value});
}

void Facts::add(const QString& name, const QStringList& values) {
  constexpr int kLongestWord = 22;
  const int line = addName(name);
  for (int index = 0; index < values.size(); ++index) {
    const QString& value = values[index];
    const bool wraps = std::ranges::all_of(value.split(' '),
                                           [](const QString& word) { return word.size() <= kLongestWord; });
    QLabel* label = wraps ? plainLabel(value) : new ElidedLabel(value);
    label->setAlignment(Qt::AlignTop | Qt::AlignLeft);
    grid_->addWidget(label, line, index + 1);
  }
}

void Facts::add(const QString& name, QWidget* value) { grid_->addWidget(value, addName(name), 1); }

QWidget* figureTile(const QString& name, const QString& figure, const QString& remark) {
  auto* tile = new QWidget;
  tile->setAccessibleName(qtr("{}: {}", name, figure));
  tile->setLayout(
      column({new ElidedLabel(name, TextRole::Caption), new ElidedLabel(figure, TextRole::Title)}, 1));
  if (!remark.isEmpty()) tile->layout()->addWidget(plainLabel(remark, TextRole::Caption));
  tile->layout()->setAlignment(Qt::AlignTop);
  return tile;
}

QPushButton* nameLink(const QString& name, std::function<void()> onClick) {
  auto* link = new NameLink(name);
  QObject::connect(link, &QPushButton::clicked, link, std::move(onClick));
  return link;
}

}  // namespace ql
