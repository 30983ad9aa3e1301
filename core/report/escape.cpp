#include "core/report/escape.h"

#include <QRegularExpression>
#include <QString>

#include <cmath>

#include "core/base/text.h"

namespace ql {
namespace {

QString decoded(std::string_view text) { return QString::fromUtf8(QByteArrayView(text)); }

}  // namespace

std::string escapeForTerminal(std::string_view text) {
  static const QRegularExpression control(R"([^\P{Cc}\n]|[\x{202A}-\x{202E}\x{2066}-\x{2069}])");
  return decoded(text).replace(control, "\uFFFD").toStdString();
}

std::string csvText(std::string_view text) {
  static const QRegularExpression formula(R"(^(\s*[=+\-@]|[\t\r]))");
  QString cell = decoded(text);
  if (cell.contains(formula)) cell.prepend('\'');
  return '"' + cell.replace("\"", "\"\"").toStdString() + '"';
}

std::string csvNumber(double number) { return std::isfinite(number) ? fmt::format("{:.9g}", number) : ""; }

std::string csvRow(const std::vector<std::string>& cells) { return join(cells, ",") + "\r\n"; }

}  // namespace ql
