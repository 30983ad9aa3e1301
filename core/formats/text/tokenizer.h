#pragma once

#include "core/base/files.h"
#include "core/tensor/shape.h"

namespace ql {

/// Turns text into a model's tokens. Any thread may call.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  /// Of UTF-8, without the tokens of prefix() and suffix(). The name of a special token gives that token.
  virtual Ints encode(std::string_view text) const = 0;
  /// What the model expects around each sequence.
  virtual const Ints& prefix() const = 0;
  virtual const Ints& suffix() const = 0;
  /// The text that a token stands for, which may be a part of a character.
  virtual std::string bytesOf(std::int64_t token) const = 0;
};

/// From a tokenizer.json, a SentencePiece model or a GGUF, or from a folder with one of the first two.
/// Messages name the file.
std::shared_ptr<const Tokenizer> readTokenizer(const Path& path);

/// The file with the tokenizer of the model at `path`: itself, or one that lies with it. Empty for none.
Path tokenizerFileFor(const Path& model);

/// By its name and its first bytes. False for a GGUF, which is more often meant as a model.
bool looksLikeTokenizer(const Path& path);

}  // namespace ql
