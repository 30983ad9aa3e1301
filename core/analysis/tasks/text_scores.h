#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/match/sided.h"
#include "core/stats/error_figures.h"

namespace ql {

struct TokenScore {
  struct Candidate {
    std::string text;
    double probability = 0;
  };

  std::int64_t id = 0;
  /// The characters that end in this token. Empty for one that only starts a character.
  std::string text;
  double kl =
      kUndefined;       ///< Between the two models' guesses at it. Nothing guesses a decoder's first token.
  bool scored = false;  ///< It counts in the task's figures.
  Sided<std::vector<Candidate>> candidates;  ///< The likeliest first.
};

/// Sums over the positions `first` to `last` of all windows.
struct PositionBand {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t count = 0;
  std::int64_t agreed = 0;
  double kl = 0;
  double klSquares = 0;
};

/// Where in a text two models part. It merges across threads, and does not grow with the text.
struct TextScores {
  std::map<std::int64_t, std::vector<TokenScore>> windows;  ///< The first few, by sample.
  std::vector<PositionBand> bands;                          ///< Each is twice as wide as the one before.

  void merge(const TextScores& other);
};
using TextScoresPtr = std::shared_ptr<const TextScores>;

}  // namespace ql
