#include "core/analysis/tasks/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include "core/kernels/arithmetic/exponential.h"

namespace ql {
namespace {

/// A choice that the reference gives 90% of its favourite's probability.
constexpr double kNearTieNats = 0.1;
/// Stands for the KL of scores that are not numbers.
constexpr double kBrokenKl = 50;

}  // namespace

ScoreReading::ScoreReading(const OutputClue& output)
    : probabilities(output.madeBy({"Softmax"})), floor(std::max(1e-9, output.step / 2)) {}

void ScoreReading::toLogProbabilities(std::span<const float> scores, std::vector<float>& logs) const {
  logs.assign(scores.begin(), scores.end());
  if (probabilities) {
    for (float& value : logs) value = std::log(std::max(value, static_cast<float>(floor)));
  }
  logSoftmaxInPlace(logs.data(), std::ssize(logs));
}

void ScoreComparison::compare(const ScoreReading& reading, std::span<const float> reference,
                              std::span<const float> quantized) {
  top = {topOf(reference), topOf(quantized)};
  reading.toLogProbabilities(reference, logs.reference);
  reading.toLogProbabilities(quantized, logs.quantized);
  probabilities.resize(reference.size());
  mapExponential(UnaryOp::Exp, logs.reference.data(), probabilities.data(), std::ssize(reference));
  kl = klDivergence(probabilities, logs.reference.data(), logs.quantized.data());
  const auto [count, sum, squares, errors, squaredErrors] = sumScores(reference, quantized);
  signal = std::max(0.0, squares - sum * sum / count);
  noise = std::isfinite(squaredErrors) ? std::max(0.0, squaredErrors - errors * errors / count)
                                       : kMostLoss * signal;
  kl = std::isfinite(kl) ? std::max(0.0, kl) : kBrokenKl;

  nearTie = false;
  if (top.reference < 0 || top.quantized < 0) return;
  // Where all scores lie close together, so must a tie's.
  const double margin = reading.probabilities || count <= 2
                            ? kNearTieNats
                            : kNearTieNats * std::min(1.0, std::sqrt(signal / count));
  const auto tied = [&](float value) { return logs.reference[top.reference] - value < margin; };
  nearTie =
      tied(logs.reference[top.quantized]) && (!agrees() || std::ranges::count_if(logs.reference, tied) > 1);
}

std::vector<Portrait::Score> ScoreComparison::likeliest() const {
  constexpr std::size_t kShown = 5;
  Sided<Ints> ranked;
  for (const Side side : kSides) {
    if (top[side] < 0 || std::isnan(logs[side][top[side]])) continue;
    Ints& order = ranked[side] = Ints(logs[side].size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(kShown, order.size()));
    std::ranges::partial_sort(order, end, {},
                              [&](std::int64_t index) { return std::pair(-logs[side][index], index); });
  }
  std::vector<Portrait::Score> scores;
  for (std::size_t rank = 0; rank < kShown; ++rank) {
    for (const Side side : kSides) {
      if (rank >= ranked[side].size() || scores.size() == kShown) continue;
      const std::int64_t number = ranked[side][rank];
      if (std::ranges::count(scores, number, &Portrait::Score::number) == 0)
        scores.push_back(
            {.number = number,
             .probability = {std::exp(logs.reference[number]), std::exp(logs.quantized[number])}});
    }
  }
  return scores;
}

double standardError(double sum, double squares, double count) {
  return count < 2 ? kUndefined : std::sqrt(std::max(0.0, squares - sum * sum / count) / (count - 1) / count);
}

}  // namespace ql
