#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>
#include <QObject>
#include <QPalette>

#include <functional>

#include "core/report/tables/table.h"

namespace ql {

enum class ThemeChoice : std::uint8_t { System, Light, Dark };

struct Colors {
  bool dark = false;
  QColor window;   ///< Behind everything.
  QColor surface;  ///< Cards, tables and bars.
  QColor sunken;   ///< A quiet fill on a surface.
  QColor border;
  QColor outline;  ///< Of controls.
  QColor text;
  QColor muted;
  QColor faint;  ///< Only for what is disabled, and for decoration.
  QColor accent;
  QColor onAccent;
  QColor selection;  ///< A fill under ordinary text.
  QColor good;
  QColor goodFill;
  QColor warning;
  QColor warningFill;
  QColor danger;
  QColor dangerFill;
  QColor reference;  ///< The two sides in charts.
  QColor quantized;

  QColor of(Tone tone) const;
};

/// The look of the whole application. Widgets that paint with colors() are repainted when it changes;
/// only those that keep colours need the signal.
class Theme : public QObject {
  Q_OBJECT

 public:
  /// The first call styles the application.
  static Theme& instance();

  void choose(ThemeChoice choice);
  ThemeChoice choice() const { return choice_; }
  const Colors& colors() const { return colors_; }

  /// What "System" follows. It is the platform's palette unless a test puts another in its place.
  void setSystemPalette(std::function<QPalette()> source) { systemPalette_ = std::move(source); }
  static QPalette platformPalette();

 signals:
  void changed();

 private:
  Theme();
  bool eventFilter(QObject* watched, QEvent* event) override;

  ThemeChoice choice_ = ThemeChoice::System;
  Colors colors_;
  std::function<QPalette()> systemPalette_ = platformPalette;
};

inline const Colors& colors() { return Theme::instance().colors(); }

/// The application's font, `scale` times as large.
QFont scaledFont(double scale, QFont::Weight weight = QFont::Normal);

/// resources/icons/NAME.svg, drawn at any size in the colour that `tone` has in the current theme.
QIcon icon(const QString& name, Tone tone = Tone::Plain);
/// A tick, an "i", a triangle or a cross, so that a tone never rests on colour alone.
QIcon iconOf(Tone tone);

}  // namespace ql
