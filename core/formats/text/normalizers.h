#pragma once

#include "core/formats/text/pipeline.h"

/// What is done to a text before it is cut into words.
namespace ql::text {

Normalizer unicodeForm(QString::NormalizationForm form);
/// Each character alone, as Hugging Face does it: a final sigma stays a plain one.
Normalizer lowerCase();
/// In `replacement`, "$0" stands for the match if `keepsMatch`.
Normalizer replacing(const QString& pattern, const QString& replacement, bool keepsMatch = false);

struct BertOptions {
  bool cleans = true;
  bool spacesIdeographs = true;
  bool stripsAccents = true;
  bool lowers = true;
};
std::vector<Normalizer> bertNormalizers(const BertOptions& options);

/// Which of SentencePiece's rules applies at a place.
enum class RuleChoice : std::uint8_t {
  Longest,     ///< As its own library does.
  ByGrapheme,  ///< As Hugging Face does.
};
/// SentencePiece's compiled rules. Their offsets are checked as they are followed.
Normalizer compiledRules(std::string rules, RuleChoice choice);

}  // namespace ql::text
