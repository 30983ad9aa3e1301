#pragma once

#include <cstdint>
#include <span>

#include <bit>
#include "core/stats/counts.h"
#include "core/stats/extremes.h"

namespace ql {

/// Counts of finite values, in bins that are a power of two wide and start at a multiple of that.
/// So the range can grow as values arrive, and two histograms merge exactly, in any order.
struct Histogram {
  int maxBins = 128;
  int exponent = 0;  ///< A bin is 2^exponent wide.
  std::int64_t firstBin = 0;
  Counts counts;     ///< Empty until a value is added.
  float lowest = 0;  ///< The extremes seen.
  float highest = 0;

  void add(std::span<const float> values);
  /// For a caller that knows the values' extremes already. Those must be the finite ones.
  void add(std::span<const float> values, Extremes extremes);
  void add(float value, std::int64_t count);
  void merge(const Histogram& other);

  /// The same counts in at most 128 bins, for showing.
  Histogram coarse() const;

  double binWidth() const {
    // ldexp() is a call into the C library, and this is asked for each bin. Every exponent of ours fits.
    constexpr int kBias = 1023;
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kBias) << 52);
  }
  /// The lower edge of counts[bin].
  double edge(std::size_t bin) const {
    return static_cast<double>(firstBin + static_cast<std::int64_t>(bin)) * binWidth();
  }
  std::int64_t total() const { return counts.total(); }
  /// The value below which `share` of the counts lie, taking them as even within a bin.
  double quantile(double share) const;
  bool operator==(const Histogram&) const = default;
};

}  // namespace ql
