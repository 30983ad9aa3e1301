#pragma once

#include "views/widgets/parts.h"

class QGridLayout;

namespace ql {

/// Named values, one to a line. Unlike a Table it is never sorted or scrolled.
class Facts : public QWidget {
 public:
  /// With `titles`, each line has a value under each of them.
  explicit Facts(const QStringList& titles = {});

  /// Leaves out a line that has nothing to say.
  void add(const QString& name, const QString& value);
  void add(const QString& name, const QStringList& values);
  void add(const QString& name, QWidget* value);

 private:
  int addName(const QString& name);

  QGridLayout* grid_;
};

/// One large figure, with what it is above it and a remark below.
QWidget* figureTile(const QString& name, const QString& figure, const QString& remark = {});

/// A link whose text may be as long as any name in a file.
QPushButton* nameLink(const QString& name, std::function<void()> onClick);

}  // namespace ql
