#pragma once

#include <QByteArray>
#include <QString>

#include "views/state/documents.h"
#include "views/theme/theme.h"

namespace ql {

/// "system", "light" or "dark".
std::optional<ThemeChoice> themeNamed(const QString& name);

struct RecentPair {
  Sided<Path> models;
  InputOptions inputs;
  Choices choices;
  Path saved;  ///< A saved comparison of the two, which is then what opens.

  OpenRequest request() const;
  /// "float.onnx → quantized.onnx", or the saved comparison's name.
  QString title() const;
};

/// What the window remembers between runs, in an INI file.
struct Settings {
  static constexpr int kVersion = 1;
  static constexpr int kMostRecentPairs = 8;

  std::vector<RecentPair> recentPairs;  ///< Newest first.
  ThemeChoice theme = ThemeChoice::System;
  QString language = "system";  ///< One of languageCodes().
  QByteArray geometry;
  int inspectorWidth = 350;
  bool inspectorShown = true;

  void remember(const RecentPair& pair);

  /// The user's own file.
  static QString defaultPath();
  /// An empty path, or a file of a newer version, gives the defaults and is never written to.
  static Settings load(const QString& path);
  void save(const QString& path) const;
};

}  // namespace ql
