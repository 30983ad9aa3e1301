#include "core/formats/samples/labels/text_table.h"

#include <QRegularExpression>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/formats/plain_text.h"
#include "core/formats/samples/labels/json_table.h"

namespace ql {
namespace {

/// Of short fields, each of which is a string of its own.
constexpr std::int64_t kTableBytesPerByte = 64;

/// Reads the field that starts at `at`, and leaves that on the separator or the line's end after it.
QString takeField(const QString& text, qsizetype& at, QChar separator, std::int64_t& line) {
  while (at < text.size() && text[at] == ' ' && separator != ' ') ++at;
  QString field;
  if (at < text.size() && text[at] == '"') {
    for (++at;; at += 2) {
      const qsizetype closing = text.indexOf('"', at);
      require(closing >= 0, "line {}: a quotation mark is never closed", line);
      field += text.mid(at, closing - at);
      at = closing;
      if (text.mid(at, 2) != "\"\"") break;
      field += '"';
    }
    ++at;
    line += field.count('\n');
  }
  for (; at < text.size() && text[at] != separator && text[at] != '\n'; ++at) field += text[at];
  return field.trimmed();
}

/// Names of files and of classes may have spaces too.
QStringList rejoinNames(QStringList words) {
  if (words.size() <= 2) return words;
  const qsizetype file = std::ranges::find_if(words, looksLikeFileName) - words.begin();
  const bool classFirst = isWholeNumber(words.front()) && !isWholeNumber(words.back());
  if (classFirst) return {words.front(), words.mid(1).join(' ')};
  if (file == words.size())
    return isWholeNumber(words.front()) ? words
                                        : QStringList{words.first(words.size() - 1).join(' '), words.back()};
  QStringList rest = words.mid(file + 1);
  if (!rest.isEmpty() && std::ranges::none_of(rest, isWholeNumber)) rest = QStringList{rest.join(' ')};
  return QStringList{words.first(file + 1).join(' ')} + rest;
}

TextTable splitRows(const QString& text, QChar separator) {
  TextTable table;
  std::int64_t line = 1;
  for (qsizetype at = 0; at < text.size(); ++at, ++line) {
    throwIfCancelled();
    const qsizetype start = at;
    if (text[at] == '#') {
      while (at < text.size() && text[at] != '\n') ++at;
      continue;
    }
    TextRow row{.line = line, .fields = {takeField(text, at, separator, line)}};
    while (at < text.size() && text[at] == separator) row.fields << takeField(text, ++at, separator, line);
    row.text = text.mid(start, at - start).trimmed();
    if (separator == ' ') {
      row.fields.removeAll(QString());
      row.fields = rejoinNames(row.fields);
    }
    while (!row.fields.isEmpty() && row.fields.back().isEmpty()) row.fields.removeLast();
    if (!row.fields.isEmpty()) table.push_back(std::move(row));
  }
  return table;
}

/// The first that at least half the lines have: titles and notes need not.
QChar separatorOf(const QString& text) {
  static const QRegularExpression kQuoted("\"[^\"]*\"");
  static const QRegularExpression kComment("^#.*$", QRegularExpression::MultilineOption);
  QStringList lines = QString(text).remove(kComment).replace(kQuoted, "q").split('\n');
  for (QString& line : lines) line = line.trimmed();
  lines.removeAll(QString());
  for (const QChar candidate : {'\t', ';', ',', '|'}) {
    const auto having =
        std::ranges::count_if(lines, [&](const QString& line) { return line.contains(candidate); });
    if (having > 0 && 2 * having >= lines.size() + (lines.back().contains(candidate) ? 0 : 1))
      return candidate;
  }
  return ' ';
}

}  // namespace

TextTable readTextTable(const Path& path) {
  const std::string content = readPlainText(path);
  requireMemory(std::ssize(content) * kTableBytesPerByte);
  if (looksLikeJson(content)) return tableOfJson(content);
  QString text = QString::fromStdString(content);
  static const QRegularExpression kExcelHint(
      "\\A\"?sep=(.)\"?[^\\w\\n]*$",
      QRegularExpression::CaseInsensitiveOption | QRegularExpression::MultilineOption);
  const QRegularExpressionMatch hint = kExcelHint.match(text);
  if (!hint.hasMatch()) return splitRows(text, separatorOf(text));
  const QChar separator = hint.captured(1).front();
  return splitRows(text.mid(hint.capturedLength()), separator);
}

std::optional<std::int64_t> wholeNumberIn(const QString& field) {
  static const QRegularExpression kDecimalComma(",00?$");
  bool isNumber = false;
  const double value =
      (field.contains(',') ? QString(field).remove(kDecimalComma) : field).toDouble(&isNumber);
  if (!isNumber || value != std::floor(value) || std::abs(value) > INT32_MAX) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

bool looksLikeFileName(const QString& field) {
  static const QRegularExpression kSuffix(R"(.\.[A-Za-z][A-Za-z0-9]{1,4}$)");
  return kSuffix.match(field).hasMatch();
}

qsizetype usualWidthOf(const TextTable& table) {
  std::map<qsizetype, std::int64_t, std::greater<>> counts;
  for (const TextRow& row : table) ++counts[row.fields.size()];
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most != counts.end() ? most->first : 0;
}

}  // namespace ql
