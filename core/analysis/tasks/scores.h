#pragma once

#include "core/analysis/tasks/task.h"
#include "core/stats/score_sums.h"

/// Lists of scores, as classes, tokens and segments have them.
namespace ql {

/// How an output's scores are read.
struct ScoreReading {
  bool probabilities = false;  ///< Otherwise logits.
  /// The least that a probability counts for: a rounded one says nothing below half a step.
  double floor = 1e-9;

  explicit ScoreReading(const OutputClue& output);

  /// Normalized. All are NaN if a score is.
  void toLogProbabilities(std::span<const float> scores, std::vector<float>& logs) const;
};

/// Two models' scores for one item.
struct ScoreComparison {
  Sided<std::int64_t> top{-1, -1};  ///< -1 where a score is not a number.
  bool nearTie =
      false;  ///< The reference itself hardly prefers its choice to another, and one of those was chosen.
  double kl = 0;
  double signal = 0;  ///< Of the scores less their mean.
  double noise = 0;
  Sided<std::vector<float>> logs;
  std::vector<float> probabilities;  ///< The reference's.

  void compare(const ScoreReading& reading, std::span<const float> reference,
               std::span<const float> quantized);
  bool agrees() const { return top.reference == top.quantized; }
  /// Each model's likeliest few, the reference's first, without names.
  std::vector<Portrait::Score> likeliest() const;
};

/// Of a mean, from the sums of the values and of their squares.
double standardError(double sum, double squares, double count);

}  // namespace ql
