#include "core/base/shell.h"

#include <QRegularExpression>

namespace ql {

std::string quoteForShell(std::string_view argument, Shell shell) {
  static const QRegularExpression plain(R"(\A[A-Za-z0-9_./:=,+@%-]+\z)");
  static const QRegularExpression plainInPowerShell(R"(\A[A-Za-z0-9_./:=+\\-]+\z)");
  // PowerShell takes curly quotes for straight ones.
  static const QRegularExpression quote(R"((['\x{2018}-\x{201B}]))");
  const bool isPosix = shell == Shell::Posix;
  QString word = QString::fromUtf8(QByteArrayView(argument));
  if (word.contains(isPosix ? plain : plainInPowerShell)) return word.toStdString();
  return '\'' + (isPosix ? word.replace("'", R"('\'')") : word.replace(quote, R"(\1\1)")).toStdString() +
         '\'';
}

}  // namespace ql
