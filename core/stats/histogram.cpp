#include "core/stats/histogram.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "core/base/simd.h"

namespace ql {
namespace {

constexpr std::int64_t kBinningChunk = 1024;
/// Equal values in a row, such as a Relu's zeros, would otherwise wait on one counter.
constexpr std::size_t kCopies = 4;

/// What is not finite goes to bin `bins`, which is thrown away.
QL_VECTORIZED void findBins(const float* values, std::int32_t count, float perUnit, float firstBin,
                            std::int32_t bins, std::int32_t* found) {
  const auto last = static_cast<float>(bins - 1);
  for (std::int32_t i = 0; i < count; ++i) {
    float bin = std::floor(values[i] * perUnit) - firstBin;
    bin = bin > 0 ? bin : 0;
    bin = bin < last ? bin : last;
    bin = std::abs(values[i]) <= FLT_MAX ? bin : last + 1;
    found[i] = static_cast<std::int32_t>(bin) * static_cast<std::int32_t>(kCopies) +
               (i & static_cast<std::int32_t>(kCopies - 1));
  }
}

std::int64_t binOf(float value, int exponent) {
  return static_cast<std::int64_t>(std::floor(std::ldexp(static_cast<double>(value), -exponent)));
}

/// Adds `from`'s counts to the same or wider bins of `to`.
void pour(const Histogram& from, Histogram& to) {
  const int shift = std::min(to.exponent - from.exponent, 62);
  for (const std::int64_t bin : from.counts.filled())
    to.counts.add(((from.firstBin + bin) >> shift) - to.firstBin, from.counts[bin]);
}

/// The bins depend on the extremes alone, which is what makes the order of merging irrelevant.
void cover(Histogram& histogram, float lowest, float highest, int leastExponent) {
  if (!histogram.counts.empty()) {
    if (lowest >= histogram.lowest && highest <= histogram.highest && leastExponent <= histogram.exponent)
      return;
    lowest = std::min(lowest, histogram.lowest);
    highest = std::max(highest, histogram.highest);
    leastExponent = std::max(leastExponent, histogram.exponent);
  }
  const float magnitude = std::max({std::abs(lowest), std::abs(highest), FLT_MIN});
  int exponent = std::max(leastExponent, std::ilogb(magnitude) - 16);
  while (binOf(highest, exponent) - binOf(lowest, exponent) >= histogram.maxBins) ++exponent;
  Histogram wider{.maxBins = histogram.maxBins,
                  .exponent = exponent,
                  .firstBin = binOf(lowest, exponent),
                  .lowest = lowest,
                  .highest = highest};
  wider.counts = Counts(binOf(highest, exponent) - wider.firstBin + 1);
  pour(histogram, wider);
  histogram = std::move(wider);
}

constexpr int kLeastExponent = -120;

}  // namespace

void Histogram::add(std::span<const float> values) { add(values, finiteExtremesOf(values)); }

void Histogram::add(std::span<const float> values, Extremes extremes) {
  if (extremes.lowest > extremes.highest) return;
  cover(*this, extremes.lowest, extremes.highest, kLeastExponent);
  // Narrow counters stay in the first-level cache.
  constexpr std::size_t kMostCounted = UINT32_MAX;
  if (values.size() > kMostCounted) {
    add(values.subspan(kMostCounted));
    values = values.first(kMostCounted);
  }
  const bool few = values.size() < counts.size() * kCopies;
  std::vector<std::uint32_t> copies(few ? 0 : (counts.size() + 1) * kCopies);
  std::array<std::int32_t, kBinningChunk> found;
  const float perUnit = std::ldexp(1.0F, -exponent);
  for (std::int64_t start = 0; start < std::ssize(values); start += kBinningChunk) {
    const auto count = static_cast<std::int32_t>(std::min(kBinningChunk, std::ssize(values) - start));
    findBins(values.data() + start, count, perUnit, static_cast<float>(firstBin),
             static_cast<std::int32_t>(counts.size()), found.data());
    if (few) {
      for (std::int32_t i = 0; i < count; ++i) {
        if (found[i] / kCopies < counts.size()) counts.add(found[i] / kCopies, 1);
      }
    } else {
#pragma GCC unroll 8
      for (std::int32_t i = 0; i < count; ++i) ++copies[found[i]];
    }
  }
  for (std::size_t bin = 0; bin < counts.size() && !few; ++bin) {
    const auto ofBin = std::span(copies).subspan(bin * kCopies, kCopies);
    counts.add(bin, std::reduce(ofBin.begin(), ofBin.end()));
  }
}

void Histogram::add(float value, std::int64_t count) {
  if (count == 0 || !std::isfinite(value)) return;
  cover(*this, value, value, kLeastExponent);
  counts.add(binOf(value, exponent) - firstBin, count);
}

void Histogram::merge(const Histogram& other) {
  if (other.counts.empty()) return;
  cover(*this, other.lowest, other.highest, other.exponent);
  pour(other, *this);
}

Histogram Histogram::coarse() const {
  Histogram result;
  result.merge(*this);
  return result;
}

double Histogram::quantile(double share) const {
  double remaining = share * static_cast<double>(total());
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const auto count = static_cast<double>(counts[bin]);
    if (count > 0 && remaining <= count)
      return std::clamp<double>(edge(bin) + binWidth() * remaining / count, lowest, highest);
    remaining -= count;
  }
  return highest;
}

}  // namespace ql
