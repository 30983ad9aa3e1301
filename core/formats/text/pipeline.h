#pragma once

#include <QStringList>

#include <functional>

#include "core/formats/text/tokenizer.h"

namespace ql {
class GgufFile;
}

/// The stages that all tokenizers are made of, in the order of Hugging Face's: added tokens are taken out,
/// the rest is normalized and split into words, and each word is encoded alone.
namespace ql::text {

using Normalizer = std::function<QString(QString)>;
/// Appends the parts of one piece. `atStart` tells that nothing of the text comes before it.
using Splitter = std::function<void(const QString& piece, bool atStart, QStringList& parts)>;
using WordEncoder = std::function<void(const std::string& word, Ints& tokens)>;

struct AddedToken {
  QString text;
  std::int64_t id = 0;
  bool normalized = false;  ///< It is looked for after the normalizers.
  bool wholeWord = false;
  bool takesSpaceBefore = false;
  bool takesSpaceAfter = false;
};

/// How a vocabulary writes its text.
enum class Spelling : std::uint8_t {
  Bytes,      ///< GPT-2's: a printable character for each byte.
  Blocks,     ///< SentencePiece's: U+2581 for a space, and <0x0A> for a byte.
  Continued,  ///< WordPiece's: ## in front of what does not start a word.
};

struct Pipeline {
  std::vector<std::string> vocabulary;  ///< By id.
  Spelling spelling = Spelling::Blocks;
  std::vector<AddedToken> added;
  std::vector<Normalizer> normalizers;
  std::vector<Splitter> splitters;
  WordEncoder encodeWord;
  Ints prefix;
  Ints suffix;
};

std::shared_ptr<const Tokenizer> tokenizerOf(Pipeline pipeline);

Pipeline pipelineOfJson(const Path& file);
Pipeline pipelineOfGguf(const GgufFile& file);
Pipeline pipelineOfSentencePiece(std::string_view model);

/// QString's own conversion drops a U+FEFF at the start, which is a token like any other.
QString fromUtf8(std::string_view bytes);

}  // namespace ql::text
