#pragma once

#include <QRegularExpression>

#include "core/formats/text/pipeline.h"

/// The ways in which a text is cut into words.
namespace ql::text {

constexpr QChar kSpaceMark{0x2581};

/// GPT-2's words, and those of many since.
constexpr const char* kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
/// Unicode's punctuation, and ASCII's symbols.
constexpr const char* kPunctuation = R"([\p{P}!-/:-@\[-`{-~])";

/// With Unicode's classes. Throws if it does not compile.
QRegularExpression expressionOf(const QString& pattern);
/// Calls `visit(start, end)` for each match. Throws if the expression gives up on the text.
void forEachMatch(const QRegularExpression& expression, const QString& text,
                  const std::function<void(qsizetype, qsizetype)>& visit);

/// What becomes of a match.
enum class Delimiter : std::uint8_t { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };
/// With `inverted`, the delimiters are what lies between the matches.
Splitter splitterAt(const QString& pattern, Delimiter delimiter = Delimiter::Isolated, bool inverted = false);

/// Puts a space in front of a piece that has none.
Splitter leadingSpace();
/// Spells each byte as a printable character, and back.
Splitter byteSpelling();
std::string bytesSpelledBy(const QString& piece);

enum class MarkInFront : std::uint8_t { Always, First, Never };
/// Writes `mark` for each space.
Splitter spaceMarking(const QString& mark, MarkInFront inFront);

}  // namespace ql::text
