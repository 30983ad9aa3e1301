#include "core/base/shell.h"

#include <QRegularExpression>

namespace ql {

std::string quoteForShell(std::string_view argument) {
  static const QRegularExpression plain(R"(\A[A-Za-z0-9_./:=,+@%-]+\z)");
  QString word = QString::fromUtf8(QByteArrayView(argument));
  return word.contains(plain) ? word.toStdString() : '\'' + word.replace("'", R"('\'')").toStdString() + '\'';
}

}  // namespace ql
