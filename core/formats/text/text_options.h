#pragma once

#include "core/base/files.h"
#include "core/tensor/shape.h"

namespace ql {

class Tokenizer;

/// How a text becomes samples.
struct TextOptions {
  Path tokenizer;            ///< Empty: the one that a model brings.
  std::int64_t context = 0;  ///< Tokens in a window. 0: 512, or what the model allows.
  bool operator==(const TextOptions&) const = default;
};

/// One sample of a text.
struct TextWindow {
  std::shared_ptr<const Tokenizer> tokenizer;
  Ints tokens;
  std::int64_t context = 0;  ///< The last window of an encoder may have fewer tokens.
  /// The first position whose result counts. A causal model has too little to go on before it.
  std::int64_t firstScored = 0;
};

}  // namespace ql
