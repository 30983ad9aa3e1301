#include "core/formats/text/splitters.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ql::text {
namespace {

/// Bytes that print stand for themselves, and the others are numbered on from U+0100.
constexpr std::array<char16_t, 256> kCharacterOfByte = [] {
  std::array<char16_t, 256> characters{};
  char16_t next = 0x100;
  for (char16_t byte = 0; byte < 256; ++byte) {
    const bool prints = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = prints ? byte : next++;
  }
  return characters;
}();

bool joins(Delimiter delimiter, bool lastIsDelimiter, bool isDelimiter) {
  if (delimiter == Delimiter::MergedWithPrevious) return isDelimiter && !lastIsDelimiter;
  if (delimiter == Delimiter::MergedWithNext) return lastIsDelimiter && !isDelimiter;
  return delimiter == Delimiter::Contiguous && lastIsDelimiter == isDelimiter;
}

}  // namespace

QRegularExpression expressionOf(const QString& pattern) {
  QRegularExpression expression(
      pattern, QRegularExpression::UseUnicodePropertiesOption | QRegularExpression::MultilineOption);
  if (!expression.isValid())
    refuse("the expression '{}' is not supported: {}", pattern.toStdString(),
           expression.errorString().toStdString());
  return expression;
}

void forEachMatch(const QRegularExpression& expression, const QString& text,
                  const std::function<void(qsizetype, qsizetype)>& visit) {
  QRegularExpressionMatchIterator matches = expression.globalMatch(text);
  while (matches.hasNext()) {
    throwIfCancelled();
    const QRegularExpressionMatch match = matches.next();
    visit(match.capturedStart(), match.capturedEnd());
  }
  require(matches.isValid(), "the expression '{}' takes too long on this text",
          expression.pattern().toStdString());
}

Splitter splitterAt(const QString& pattern, Delimiter delimiter, bool inverted) {
  return [=, expression = expressionOf(pattern)](const QString& piece, bool /*atStart*/, QStringList& parts) {
    qsizetype done = 0;
    bool lastIsDelimiter = false;
    const auto takeUpTo = [&](qsizetype end, bool isDelimiter) {
      if (end <= done) return;
      const QString part = piece.sliced(done, end - done);
      if (done > 0 && joins(delimiter, lastIsDelimiter, isDelimiter)) {
        parts.back() += part;
      } else if (!isDelimiter || delimiter != Delimiter::Removed) {
        parts.push_back(part);
      }
      done = end;
      lastIsDelimiter = isDelimiter;
    };
    forEachMatch(expression, piece, [&](qsizetype start, qsizetype end) {
      takeUpTo(start, inverted);
      takeUpTo(end, !inverted);
    });
    takeUpTo(piece.size(), inverted);
  };
}

Splitter leadingSpace() {
  return [](const QString& piece, bool /*atStart*/, QStringList& parts) {
    parts.push_back(piece.startsWith(' ') ? piece : ' ' + piece);
  };
}

Splitter byteSpelling() {
  return [](const QString& piece, bool /*atStart*/, QStringList& parts) {
    QString& spelled = parts.emplace_back();
    for (const char byte : piece.toUtf8())
      spelled += QChar(kCharacterOfByte[static_cast<std::uint8_t>(byte)]);
  };
}

std::string bytesSpelledBy(const QString& piece) {
  std::string bytes;
  for (const QChar character : piece) {
    const auto found = std::ranges::find(kCharacterOfByte, character.unicode());
    if (found == kCharacterOfByte.end()) return piece.toStdString();
    bytes += static_cast<char>(found - kCharacterOfByte.begin());
  }
  return bytes;
}

Splitter spaceMarking(const QString& mark, MarkInFront inFront) {
  return [=](const QString& piece, bool atStart, QStringList& parts) {
    QString& marked = parts.emplace_back(piece).replace(' ', mark);
    const bool wanted = inFront == MarkInFront::Always || (inFront == MarkInFront::First && atStart);
    if (wanted && !marked.startsWith(mark)) marked.prepend(mark);
  };
}

}  // namespace ql::text
