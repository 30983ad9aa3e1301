#include "core/stats/range_choice.h"

#include <algorithm>
#include <cmath>

#include "core/stats/error_sums.h"

namespace ql {
namespace {

/// Each end of a range is tried at this many places, each a tenth nearer to zero than the last.
constexpr int kEndsTried = 56;
constexpr double kShrink = 0.9;

/// After a Relu this bin is mostly exact zeros, which every grid holds without error.
bool isZeroBin(const Histogram& values, std::size_t bin) { return values.edge(bin) == 0; }

double centreOf(const Histogram& values, std::size_t bin) {
  return std::clamp<double>(values.edge(bin) + values.binWidth() / 2, values.lowest, values.highest);
}

/// The bins that a rounding has anything to do in. Of a small tensor, most are empty.
struct FilledBins {
  explicit FilledBins(const Histogram& values) : width(values.binWidth()) {
    const std::vector<std::uint32_t> filled = values.counts.filled();
    centresAndCounts.reserve(filled.size());
    for (const std::size_t bin : filled) {
      if (!isZeroBin(values, bin)) centresAndCounts.emplace_back(centreOf(values, bin), values.counts[bin]);
    }
  }

  double width;
  std::vector<std::pair<double, double>> centresAndCounts;
};

double squaredError(const FilledBins& bins, Range range, double steps) {
  const double step = range.width() / steps;
  const bool binsResolveSteps = step >= 2 * bins.width;
  double sum = 0;
  for (const auto& [centre, count] : bins.centresAndCounts) {
    const double beyond = centre - std::clamp(centre, range.lowest, range.highest);
    double error = step * step / 12;
    if (beyond != 0) {
      error = beyond * beyond;
    } else if (binsResolveSteps) {
      error = std::pow(centre - step * std::rint(centre / step), 2);
    }
    sum += error * count;
  }
  return sum;
}

/// Between the values, with outliers moved to the ends, and each level's share spread over its bins.
double divergence(const Histogram& values, Range range, double steps) {
  std::vector<double> inside;
  double below = 0;
  double above = 0;
  for (std::size_t bin = 0; bin < values.counts.size(); ++bin) {
    if (isZeroBin(values, bin)) continue;
    const auto count = static_cast<double>(values.counts[bin]);
    if (centreOf(values, bin) < range.lowest) {
      below += count;
    } else if (centreOf(values, bin) > range.highest) {
      above += count;
    } else {
      inside.push_back(count);
    }
  }
  // With fewer bins than levels, nothing is merged and any range looks perfect.
  const auto cells =
      static_cast<std::size_t>(std::min(steps + 1, static_cast<double>(values.counts.size()) / 4));
  if (cells == 0 || inside.size() < cells) return std::numeric_limits<double>::infinity();
  const auto total = static_cast<double>(values.total());
  double sum = 0;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const std::size_t begin = cell * inside.size() / cells;
    const std::size_t end = (cell + 1) * inside.size() / cells;
    double mass = 0;
    double filled = 0;
    for (std::size_t bin = begin; bin < end; ++bin) {
      mass += inside[bin];
      filled += inside[bin] > 0 ? 1 : 0;
    }
    for (std::size_t bin = begin; bin < end; ++bin) {
      const double actual = inside[bin] + (bin == 0 ? below : 0) + (bin + 1 == inside.size() ? above : 0);
      if (actual > 0) sum += actual / total * std::log(actual / (filled > 0 ? mass / filled : 0.1));
    }
  }
  return sum;
}

Range widened(Range range, bool symmetric) {
  const double reach = std::max(-range.lowest, range.highest);
  return symmetric ? Range{-reach, reach} : Range{std::min(range.lowest, 0.0), std::max(range.highest, 0.0)};
}

/// Moves one end at a time, or both for a symmetric range.
template <class Cost>
Range cheapestWithin(Range whole, bool symmetric, Cost cost) {
  Range best = whole;
  double least = cost(whole);
  for (int round = 0; round < (symmetric ? 1 : 4); ++round) {
    for (int end = 0; end < kEndsTried; ++end) {
      Range candidate = best;
      if (symmetric || round % 2 == 0) candidate.highest = whole.highest * std::pow(kShrink, end);
      if (symmetric || round % 2 == 1) candidate.lowest = whole.lowest * std::pow(kShrink, end);
      if (const double found = cost(candidate); found < least)
        std::tie(best, least) = std::pair(candidate, found);
    }
  }
  return best;
}

}  // namespace

Range chooseRange(const Histogram& values, const RangeGoal& goal) {
  const Range whole = widened({values.lowest, values.highest}, goal.symmetric);
  if (goal.method == RangeMethod::MinMax || whole.width() == 0) return whole;
  if (goal.method == RangeMethod::Percentile) {
    const double tail = (1 - goal.percentile / 100) / 2;
    return widened({values.quantile(tail), values.quantile(1 - tail)}, goal.symmetric);
  }
  const FilledBins bins(values);
  return cheapestWithin(whole, goal.symmetric, [&](Range range) {
    return goal.method == RangeMethod::LeastSquares ? squaredError(bins, range, goal.steps)
                                                    : divergence(values, range, goal.steps);
  });
}

double estimateSqnrDb(const Histogram& values, Range range, double steps) {
  const FilledBins bins(values);
  return decibelsOf(squaredError(bins, {}, 1), squaredError(bins, range, steps));
}

double shareOutside(const Histogram& values, Range range) {
  std::int64_t outside = 0;
  std::size_t first = 0;
  std::size_t end = values.counts.size();
  while (first < end && std::min<double>(values.edge(first + 1), values.highest) <= range.lowest)
    outside += values.counts[first++];
  while (first < end && std::max<double>(values.edge(end - 1), values.lowest) >= range.highest)
    outside += values.counts[--end];
  return values.counts.empty() ? 0 : static_cast<double>(outside) / static_cast<double>(values.total());
}

}  // namespace ql
