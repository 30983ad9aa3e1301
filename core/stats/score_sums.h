#pragma once

#include <cstdint>
#include <span>

/// The loops over a list of scores, which a vocabulary makes long.
namespace ql {

/// -1 when a score is not a number, so that a broken answer agrees with none.
std::int64_t topOf(std::span<const float> scores);

/// Over the classes that the reference does not rule out with minus infinity.
struct ScoreSums {
  double count = 0;
  double scores = 0;  ///< The reference's.
  double squares = 0;
  double errors = 0;
  double squaredErrors = 0;
};
ScoreSums sumScores(std::span<const float> reference, std::span<const float> quantized);

/// From the reference's probabilities, and the logarithms of both models'.
double klDivergence(std::span<const float> probabilities, const float* logs, const float* otherLogs);

}  // namespace ql
