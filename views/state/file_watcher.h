#pragma once

#include <QDateTime>
#include <QFileSystemWatcher>
#include <QTimer>

#include <map>

#include "core/base/files.h"

namespace ql {

/// Tells when a file was rewritten, replaced, or deleted and made again; once it has come to rest.
class FileWatcher : public QObject {
  Q_OBJECT

 public:
  FileWatcher();
  /// In place of the files watched so far.
  void watch(const std::vector<Path>& paths);

 signals:
  void changed(const QString& path);

 private:
  using Stamp = std::pair<QDateTime, qint64>;
  void check();

  QFileSystemWatcher watcher_;
  QTimer settling_;
  std::map<QString, Stamp> stamps_;
};

}  // namespace ql
