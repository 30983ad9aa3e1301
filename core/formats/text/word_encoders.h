#pragma once

#include <optional>

#include "core/formats/text/pipeline.h"

/// The ways in which one word becomes tokens. A vocabulary is listed by id, and may have empty gaps.
namespace ql::text {

struct BytePairOptions {
  std::vector<std::pair<std::string, std::string>> merges;  ///< The first is made first.
  std::optional<std::string> unknown;                       ///< Without it, an unknown character is left out.
  bool fusesUnknown = false;
  bool fallsBackToBytes = false;
  bool prefersWholeWords = false;
  std::string continuingPrefix;
  std::string endingSuffix;
};
WordEncoder bytePairEncoder(const std::vector<std::string>& vocabulary, BytePairOptions options);
/// "left right".
std::pair<std::string, std::string> mergeSpelledBy(const std::string& line);

WordEncoder wordPieceEncoder(const std::vector<std::string>& vocabulary, const std::string& unknown,
                             const std::string& continuingPrefix, std::int64_t mostCharacters);

/// Under the numbers that SentencePiece and GGUF share.
enum class PieceKind : std::uint8_t { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

struct SentencePieceOptions {
  bool byPairs = false;  ///< Otherwise the likeliest sequence.
  std::vector<double> scores;
  std::vector<PieceKind> kinds;
  bool marksSpaces = false;
  bool addsLeadingSpace = false;
  bool dropsExtraSpaces = false;
};
WordEncoder sentencePieceEncoder(const std::vector<std::string>& vocabulary,
                                 const SentencePieceOptions& options);

}  // namespace ql::text
