#include "core/base/bundle.h"

#include <QCoreApplication>
#include <QDir>

#include "core/base/system.h"

namespace ql {

void useBundledFiles() {
  const QDir root(QString::fromStdString(os::programFolder()) + "/..");
  if (!root.exists("bin/qt.conf") || !root.exists("share/quantlens")) return;
  // Python packages such as OpenCV set these to the plugins of their own Qt.
  for (const char* name : {"QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH"}) qunsetenv(name);
  // Qt reads qt.conf only for an application object, which the command has none of.
  QCoreApplication::addLibraryPath(root.filePath("plugins"));
#ifndef _WIN32
  const auto suggest = [](const char* name, const QString& path) {
    if (qEnvironmentVariableIsEmpty(name)) qputenv(name, QFile::encodeName(QDir::cleanPath(path)));
  };
  suggest("FONTCONFIG_FILE", root.filePath("share/quantlens/fonts.conf"));
  suggest("XKB_CONFIG_ROOT", "/usr/share/X11/xkb");
  suggest("XLOCALEDIR", "/usr/share/X11/locale");
#endif
}

}  // namespace ql
