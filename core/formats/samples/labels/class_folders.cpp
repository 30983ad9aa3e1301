#include "core/formats/samples/labels/class_folders.h"

#include <QRegularExpression>

#include <algorithm>

namespace ql {

QStringList classFoldersOf(const std::vector<std::string>& rowNames) {
  static const QRegularExpression kSplit(
      "^(train|test|val|valid|validation|dev|eval|calib|calibration)(ing|_?set)?$",
      QRegularExpression::CaseInsensitiveOption);
  QStringList found;
  for (qsizetype depth = 0;; ++depth) {
    QStringList folders;
    for (const std::string& name : rowNames) {
      const QStringList parts = QString::fromStdString(name).split('/');
      folders << (depth + 1 < parts.size() ? parts[depth] : QString());
    }
    QStringList distinct = folders;
    distinct.removeDuplicates();
    distinct.removeAll(QString());
    if (distinct.isEmpty()) return found;
    if (std::ranges::all_of(distinct, [](const QString& name) { return kSplit.match(name).hasMatch(); }))
      continue;
    if (distinct.size() > 1) return folders;
    found = folders;
  }
}

}  // namespace ql
