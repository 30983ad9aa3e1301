#pragma once

#include <QBoxLayout>
#include <QFrame>
#include <QLabel>

#include <functional>

#include "views/theme/text.h"
#include "views/theme/theme.h"

class QLineEdit;
class QPushButton;
class QScrollArea;
class QToolButton;

/// The small pieces that pages are made of. None of them takes its text for HTML.
namespace ql {

constexpr int kPageMargin = 16;
constexpr int kGap = 12;

enum class TextRole : std::uint8_t { Body, Strong, Muted, Caption, Heading, Title, Code };

/// Wraps, and can be selected with the mouse. A word that is too long never widens its page.
QLabel* plainLabel(const QString& text = {}, TextRole role = TextRole::Body);
/// On one line, at its natural width.
QLabel* shortLabel(const QString& text = {}, TextRole role = TextRole::Body);
/// A word or two on a tinted ground.
QLabel* pill(const QString& text, Tone tone = Tone::Plain);

/// One line that loses its middle when there is no room. The tooltip has all of it.
class ElidedLabel : public QLabel {
 public:
  explicit ElidedLabel(const QString& text = {}, TextRole role = TextRole::Body);
  QSize minimumSizeHint() const override;

 private:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
};

/// An icon that follows the theme.
QWidget* iconLabel(const QIcon& picture, int size = 18);

QPushButton* button(const QString& text, std::function<void()> onClick);
QPushButton* primaryButton(const QString& text, std::function<void()> onClick);
QPushButton* linkButton(const QString& text, std::function<void()> onClick);
/// `name` is its tooltip and its accessible name.
QToolButton* iconButton(const QString& iconName, const QString& name, std::function<void()> onClick);
/// Edit > Find goes to the first of these on a page.
QLineEdit* searchField(const QString& placeholder);

/// Sets a property that resources/style.qss selects by.
void setStyleProperty(QWidget* widget, const char* name, const char* value);
void setTone(QWidget* widget, Tone tone);

/// Layouts without margins. A null widget stands for a stretch.
QHBoxLayout* row(std::initializer_list<QWidget*> widgets = {}, int spacing = 8);
QVBoxLayout* column(std::initializer_list<QWidget*> widgets = {}, int spacing = 8);
/// Safe to call from a handler of one of the layout's own widgets.
void clearLayout(QLayout* layout);
/// Puts `content` in a frameless area that scrolls up and down.
QScrollArea* scrolled(QLayout* content);

/// A rounded surface, with a heading unless `title` is empty.
class Card : public QFrame {
 public:
  explicit Card(const QString& title = {});
  QVBoxLayout* body() const { return body_; }

 private:
  QVBoxLayout* body_;
};

/// A message in line with the content, with at most one thing to do about it. Hidden until it has one.
class Banner : public QFrame {
 public:
  explicit Banner(bool closable = false);
  void say(Tone tone, const QString& message, const QString& action = {},
           std::function<void()> onAction = {});
  QString message() const { return message_->text(); }

 private:
  QHBoxLayout* iconPlace_;
  QLabel* message_;
  QPushButton* action_;
  std::function<void()> onAction_;
};

}  // namespace ql
