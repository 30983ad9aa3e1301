#include "views/widgets/parts.h"

#include <QHelpEvent>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>
#include <QScrollArea>
#include <QStyle>
#include <QToolButton>
#include <QToolTip>

#include <array>

namespace ql {
namespace {

void dress(QLabel* label, const QString& text, TextRole role) {
  struct Look {
    const char* name;
    double scale;
    QFont::Weight weight;
  };
  constexpr std::array<Look, 7> kLooks{{{"body", 1, QFont::Normal},
                                        {"strong", 1, QFont::DemiBold},
                                        {"muted", 1, QFont::Normal},
                                        {"caption", 0.92, QFont::Normal},
                                        {"heading", 1.12, QFont::DemiBold},
                                        {"title", 1.45, QFont::DemiBold},
                                        {"code", 1, QFont::Medium}}};
  const Look& look = kLooks[static_cast<int>(role)];
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setProperty("role", look.name);
  label->setFont(scaledFont(look.scale, look.weight));
}

class WrappedLabel : public QLabel {
 public:
  QSize minimumSizeHint() const override { return {0, fontMetrics().height()}; }
};

class IconLabel : public QWidget {
 public:
  explicit IconLabel(QIcon picture) : picture_(std::move(picture)) {}

 private:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    picture_.paint(&painter, rect());
  }
  QIcon picture_;
};

template <class Layout>
Layout* box(std::initializer_list<QWidget*> widgets, int spacing) {
  auto* layout = new Layout;
  layout->setContentsMargins({});
  layout->setSpacing(spacing);
  for (QWidget* widget : widgets) widget != nullptr ? layout->addWidget(widget) : layout->addStretch(1);
  return layout;
}

}  // namespace

QLabel* plainLabel(const QString& text, TextRole role) {
  auto* label = new WrappedLabel;
  dress(label, text, role);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setFocusPolicy(Qt::ClickFocus);
  return label;
}

QLabel* shortLabel(const QString& text, TextRole role) {
  auto* label = new QLabel;
  dress(label, text, role);
  return label;
}

QLabel* pill(const QString& text, Tone tone) {
  QLabel* label = shortLabel(text);
  label->setFont(scaledFont(0.9, QFont::DemiBold));
  label->setProperty("role", "pill");
  label->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
  setTone(label, tone);
  return label;
}

ElidedLabel::ElidedLabel(const QString& text, TextRole role) { dress(this, text, role); }

QSize ElidedLabel::minimumSizeHint() const { return {0, QLabel::minimumSizeHint().height()}; }

bool ElidedLabel::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip || !toolTip().isEmpty()) return QLabel::event(event);
  QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainTooltip(text()), this);
  return true;
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.drawText(contentsRect(), static_cast<int>(alignment()) | Qt::TextSingleLine,
                   fontMetrics().elidedText(text(), Qt::ElideMiddle, contentsRect().width() + 1));
}

QWidget* iconLabel(const QIcon& picture, int size) {
  auto* label = new IconLabel(picture);
  label->setFixedSize(size, size);
  return label;
}

QPushButton* button(const QString& text, std::function<void()> onClick) {
  auto* made = new QPushButton(plainCaption(text));
  made->setFocusPolicy(Qt::TabFocus);
  made->setAutoDefault(true);  // So that Enter presses it, as Space does.
  if (onClick) QObject::connect(made, &QPushButton::clicked, made, std::move(onClick));
  return made;
}

QPushButton* primaryButton(const QString& text, std::function<void()> onClick) {
  QPushButton* made = button(text, std::move(onClick));
  made->setProperty("role", "primary");
  made->setFont(scaledFont(1, QFont::Medium));
  return made;
}

QPushButton* linkButton(const QString& text, std::function<void()> onClick) {
  QPushButton* made = button(text, std::move(onClick));
  made->setProperty("role", "link");
  made->setCursor(Qt::PointingHandCursor);
  made->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
  return made;
}

QToolButton* iconButton(const QString& iconName, const QString& name, std::function<void()> onClick) {
  auto* made = new QToolButton;
  made->setIcon(icon(iconName));
  made->setIconSize({18, 18});
  made->setToolTip(plainTooltip(name));
  made->setAccessibleName(name);
  if (onClick) QObject::connect(made, &QToolButton::clicked, made, std::move(onClick));
  return made;
}

QLineEdit* searchField(const QString& placeholder) {
  auto* field = new QLineEdit;
  field->setObjectName("search");
  field->setPlaceholderText(placeholder);
  field->setAccessibleName(placeholder);
  field->addAction(icon("search"), QLineEdit::LeadingPosition);
  return field;
}

void setStyleProperty(QWidget* widget, const char* name, const char* value) {
  widget->setProperty(name, value);
  if (!widget->testAttribute(Qt::WA_WState_Polished)) return;
  widget->style()->unpolish(widget);
  widget->style()->polish(widget);
}

void setTone(QWidget* widget, Tone tone) {
  setStyleProperty(widget, "tone",
                   std::array{"plain", "good", "note", "warning", "danger"}[static_cast<int>(tone)]);
}

QHBoxLayout* row(std::initializer_list<QWidget*> widgets, int spacing) {
  return box<QHBoxLayout>(widgets, spacing);
}

QVBoxLayout* column(std::initializer_list<QWidget*> widgets, int spacing) {
  return box<QVBoxLayout>(widgets, spacing);
}

void clearLayout(QLayout* layout) {
  while (QLayoutItem* item = layout->takeAt(0)) {
    if (QWidget* widget = item->widget()) {
      widget->hide();
      widget->deleteLater();
    }
    if (item->layout() != nullptr) clearLayout(item->layout());
    delete item;
  }
}

QScrollArea* scrolled(QLayout* content) {
  auto* inner = new QWidget;
  inner->setObjectName("scrolled");
  inner->setLayout(content);
  auto* area = new QScrollArea;
  area->setWidget(inner);
  area->setWidgetResizable(true);
  area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  return area;
}

Card::Card(const QString& title) : body_(column()) {
  setProperty("role", "card");
  setAccessibleName(title);
  setLayout(body_);
  body_->setContentsMargins(14, 12, 14, 12);
  if (!title.isEmpty()) body_->addWidget(plainLabel(title, TextRole::Heading));
}

Banner::Banner(bool closable) : iconPlace_(row()), message_(plainLabel()) {
  setProperty("role", "banner");
  action_ = button({}, [this] {
    const auto action = onAction_;  // It may replace itself.
    action();
  });
  QHBoxLayout* layout = row({}, 10);
  layout->setContentsMargins(12, 7, 8, 7);
  layout->addLayout(iconPlace_);
  layout->addWidget(message_, 1);
  layout->addWidget(action_);
  if (closable) layout->addWidget(iconButton("close", qtr("Dismiss"), [this] { hide(); }));
  setLayout(layout);
  hide();
}

void Banner::say(Tone tone, const QString& message, const QString& action, std::function<void()> onAction) {
  setTone(this, tone);
  clearLayout(iconPlace_);
  iconPlace_->addWidget(iconLabel(iconOf(tone)));
  message_->setText(message);
  setAccessibleName(message);
  action_->setText(plainCaption(action));
  action_->setVisible(!action.isEmpty());
  onAction_ = std::move(onAction);
  show();
}

}  // namespace ql
