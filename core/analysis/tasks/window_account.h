#pragma once

#include "core/analysis/tasks/scores.h"

namespace ql {

/// Enters one window of a text into TextScores, a position at a time.
class WindowAccount {
 public:
  /// `scores` and `window` must outlive it.
  WindowAccount(TextScores& scores, std::int64_t sample, const TextWindow& window);

  /// In rising order, from 0.
  void add(std::int64_t position, const ScoreComparison& compared);

 private:
  TextScores& scores_;
  const TextWindow& window_;
  std::vector<TokenScore>* tokens_ = nullptr;  ///< Null for a window that is not kept.
};

}  // namespace ql
