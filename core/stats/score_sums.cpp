#include "core/stats/score_sums.h"

#include <algorithm>
#include <cmath>

#include "core/base/simd.h"

namespace ql {
namespace {

QL_VECTORIZED float largestOrNan(const float* scores, std::int64_t count) {
  float largest = -HUGE_VALF;
  int broken = 0;
#pragma omp simd reduction(max : largest) reduction(| : broken)
  for (std::int64_t i = 0; i < count; ++i) {
    largest = scores[i] > largest ? scores[i] : largest;
    broken |= static_cast<int>(std::isnan(scores[i]));
  }
  return broken != 0 ? NAN : largest;
}

QL_VECTORIZED ScoreSums sumBothScores(const float* reference, const float* quantized, std::int64_t length) {
  double count = 0;
  double scores = 0;
  double squares = 0;
  double errors = 0;
  double squaredErrors = 0;
#pragma omp simd reduction(+ : count, scores, squares, errors, squaredErrors)
  for (std::int64_t i = 0; i < length; ++i) {
    const float given = reference[i];
    const float other = quantized[i];
    const bool counts = given != -HUGE_VALF;
    const double score = counts ? given : 0.0F;
    const double error = (counts ? other : 0.0F) - score;
    count += counts ? 1.0F : 0.0F;
    scores += score;
    squares += score * score;
    errors += error;
    squaredErrors += error * error;
  }
  return {count, scores, squares, errors, squaredErrors};
}

QL_VECTORIZED double sumWeightedGaps(const float* weights, const float* logs, const float* otherLogs,
                                     std::int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) {
    const float gap = logs[i] - otherLogs[i];
    sum += static_cast<double>(weights[i]) * (logs[i] == -HUGE_VALF ? 0.0F : gap);
  }
  return sum;
}

}  // namespace

std::int64_t topOf(std::span<const float> scores) {
  const auto top = std::ranges::find(scores, largestOrNan(scores.data(), std::ssize(scores)));
  return top == scores.end() ? -1 : top - scores.begin();
}

ScoreSums sumScores(std::span<const float> reference, std::span<const float> quantized) {
  return sumBothScores(reference.data(), quantized.data(), std::ssize(reference));
}

double klDivergence(std::span<const float> probabilities, const float* logs, const float* otherLogs) {
  return sumWeightedGaps(probabilities.data(), logs, otherLogs, std::ssize(probabilities));
}

}  // namespace ql
