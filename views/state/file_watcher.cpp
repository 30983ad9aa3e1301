#include "views/state/file_watcher.h"

#include <QFileInfo>

namespace ql {

FileWatcher::FileWatcher() {
  settling_.setSingleShot(true);
  settling_.setInterval(300);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &settling_, qOverload<>(&QTimer::start));
  connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    if (!settling_.isActive()) settling_.start();  // A busy folder must not put the check off for ever.
  });
  connect(&settling_, &QTimer::timeout, this, &FileWatcher::check);
}

void FileWatcher::watch(const std::vector<Path>& paths) {
  const QStringList watched = watcher_.files() + watcher_.directories();
  if (!watched.isEmpty()) watcher_.removePaths(watched);
  stamps_.clear();
  for (const Path& path : paths) {
    const QFileInfo file(QString::fromStdString(path));
    if (!file.isNativePath() || !file.exists()) continue;
    stamps_[file.absoluteFilePath()] = {file.lastModified(), file.size()};
    watcher_.addPath(file.absoluteFilePath());
    watcher_.addPath(file.absolutePath());  // Only its folder tells of a file that comes back.
  }
}

void FileWatcher::check() {
  for (auto& [path, stamp] : stamps_) {
    const QFileInfo file(path);
    if (!file.exists()) continue;
    watcher_.addPath(path);
    const Stamp now{file.lastModified(), file.size()};
    if (std::exchange(stamp, now) != now) emit changed(path);
  }
}

}  // namespace ql
