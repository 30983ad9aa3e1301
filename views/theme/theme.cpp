#include "views/theme/theme.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QRegularExpression>
#include <QSvgRenderer>

#include <QDir>
#include <QFontDatabase>
#include <array>
#include "core/base/files.h"
#include "views/theme/text.h"

namespace ql {
namespace {

struct Swatch {
  const char* name;
  QColor Colors::* member;
  QRgb light;
  QRgb dark;
};

constexpr std::array<Swatch, 19> kSwatches{{
    {"window", &Colors::window, 0xf5f6f8, 0x14171c},
    {"surface", &Colors::surface, 0xffffff, 0x1c2027},
    {"sunken", &Colors::sunken, 0xeef0f4, 0x262b34},
    {"border", &Colors::border, 0xe0e3e9, 0x2f3540},
    {"outline", &Colors::outline, 0xc9ced8, 0x434b59},
    {"text", &Colors::text, 0x1b2029, 0xe6e9ef},
    {"muted", &Colors::muted, 0x596272, 0xa0a9b8},
    {"faint", &Colors::faint, 0x969eac, 0x6b7483},
    {"accent", &Colors::accent, 0x2a58d0, 0x82a9ff},
    {"onAccent", &Colors::onAccent, 0xffffff, 0x0e1626},
    {"selection", &Colors::selection, 0xe2eafd, 0x24334f},
    {"good", &Colors::good, 0x126e48, 0x5fd09d},
    {"goodFill", &Colors::goodFill, 0xe1f4ea, 0x17322a},
    {"warning", &Colors::warning, 0x875400, 0xf0bb5e},
    {"warningFill", &Colors::warningFill, 0xfdf1d8, 0x382d18},
    {"danger", &Colors::danger, 0xb82730, 0xff8f8f},
    {"dangerFill", &Colors::dangerFill, 0xfde7e7, 0x3f2226},
    {"reference", &Colors::reference, 0x3672d9, 0x6ea3ff},
    {"quantized", &Colors::quantized, 0xd9700f, 0xf5a04c},
}};

QPalette paletteOf(const Colors& colors) {
  QPalette palette(colors.surface, colors.window);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, colors.text);
    palette.setColor(QPalette::Disabled, role, colors.faint);
  }
  palette.setColor(QPalette::Base, colors.surface);
  palette.setColor(QPalette::AlternateBase, colors.sunken);
  palette.setColor(QPalette::ToolTipBase, colors.surface);
  palette.setColor(QPalette::PlaceholderText, colors.muted);
  palette.setColor(QPalette::Highlight, colors.accent);
  palette.setColor(QPalette::HighlightedText, colors.onAccent);
  palette.setColor(QPalette::Link, colors.accent);
  palette.setColor(QPalette::Mid, colors.border);
  return palette;
}

QString styleSheetOf(const Colors& colors) {
  QString sheet = qs(readFile(":/style.qss").text());
  for (const Swatch& swatch : kSwatches) {
    sheet.replace(QRegularExpression(QString("@%1\\b").arg(swatch.name)), (colors.*swatch.member).name());
  }
  return sheet;
}

bool isDark(const QPalette& palette) {
  return palette.window().color().lightness() < palette.windowText().color().lightness();
}

class TintedIcon : public QIconEngine {
 public:
  TintedIcon(QString name, Tone tone) : name_(std::move(name)), tone_(tone) {}

  QIconEngine* clone() const override { return new TintedIcon(name_, tone_); }

  void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State state) override {
    painter->drawPixmap(area, pixmap(area.size() * painter->device()->devicePixelRatio(), mode, state));
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override {
    QPixmap picture(size);
    if (picture.isNull()) return picture;
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    QSvgRenderer(":/icons/" + name_ + ".svg").render(&painter);
    QColor tint = colors().of(mode == QIcon::Selected && tone_ == Tone::Plain ? Tone::Note : tone_);
    if (mode == QIcon::Disabled) tint = colors().faint;
    painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
    painter.fillRect(picture.rect(), tint);
    return picture;
  }

 private:
  QString name_;
  Tone tone_;
};

}  // namespace

QColor Colors::of(Tone tone) const {
  return std::array{muted, good, accent, warning, danger}[static_cast<int>(tone)];
}

Theme& Theme::instance() {
  static auto* const theme = new Theme;
  return *theme;
}

Theme::Theme() : QObject(qApp) {
  QApplication::setStyle("Fusion");
  // Only a portable bundle has this folder.
  const QDir bundled(QCoreApplication::applicationDirPath() + "/../share/quantlens/fonts");
  for (const QString& name : bundled.entryList(QDir::Files))
    QFontDatabase::addApplicationFont(bundled.filePath(name));
  QFont font = QApplication::font();
  font.setFamilies({"Inter", font.family()});
  font.setPointSizeF(std::max(font.pointSizeF(), 9.5));
  font.setStyleStrategy(QFont::PreferNoShaping);  // Inter would show "conv_1x1" as "conv_1×1".
  QApplication::setFont(font);
  choose(ThemeChoice::System);
  qApp->installEventFilter(this);
}

QPalette Theme::platformPalette() {
  // Qt 6.4 cannot name the system's scheme, but shows its palette while we set none of our own.
  QApplication::setPalette(QPalette());
  return QApplication::palette();
}

void Theme::choose(ThemeChoice choice) {
  choice_ = choice;
  const bool dark = choice == ThemeChoice::System ? isDark(systemPalette_()) : choice == ThemeChoice::Dark;
  const bool differs = dark != colors_.dark || !colors_.text.isValid();
  colors_.dark = dark;
  for (const Swatch& swatch : kSwatches) colors_.*swatch.member = QColor(dark ? swatch.dark : swatch.light);
  QApplication::setPalette(paletteOf(colors_));
  if (!differs) return;
  qApp->setStyleSheet(styleSheetOf(colors_));
  // A new style brings back the desktop's own fonts for menus and lists, which this takes away.
  QApplication::setFont(QApplication::font());
  emit changed();
}

bool Theme::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::ThemeChange && watched->isWindowType()) {
    QMetaObject::invokeMethod(this, [this] { choose(choice_); }, Qt::QueuedConnection);
  }
  return false;
}

QFont scaledFont(double scale, QFont::Weight weight) {
  QFont font = QApplication::font();
  font.setPointSizeF(font.pointSizeF() * scale);
  font.setWeight(weight);
  return font;
}

QIcon icon(const QString& name, Tone tone) { return QIcon(new TintedIcon(name, tone)); }

QIcon iconOf(Tone tone) {
  return icon(std::array{"note", "sound", "note", "warning", "error"}[static_cast<int>(tone)], tone);
}

}  // namespace ql
