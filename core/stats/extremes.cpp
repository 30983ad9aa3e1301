#include "core/stats/extremes.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "core/base/crew.h"
#include "core/base/simd.h"

namespace ql {
namespace {

QL_VECTORIZED Extremes finiteExtremes(const float* values, std::int64_t count) {
  float lowest = FLT_MAX;
  float highest = -FLT_MAX;
#pragma omp simd reduction(min : lowest) reduction(max : highest)
  for (std::int64_t i = 0; i < count; ++i) {
    const float value = values[i];
    const bool finite = std::abs(value) <= FLT_MAX;
    const float low = finite ? value : FLT_MAX;
    const float high = finite ? value : -FLT_MAX;
    lowest = low < lowest ? low : lowest;
    highest = high > highest ? high : highest;
  }
  return {lowest, highest};
}

/// Each of `largest` has a run of so many values.
QL_VECTORIZED void raiseToLargest(const float* values, std::int64_t length, std::span<float> largest) {
  if (length == 1) {
    for (std::size_t i = 0; i < largest.size(); ++i)
      largest[i] = std::abs(values[i]) > largest[i] ? std::abs(values[i]) : largest[i];
    return;
  }
  for (float& known : largest) {
    float found = known;
#pragma omp simd reduction(max : found)
    for (std::int64_t i = 0; i < length; ++i)
      found = std::abs(values[i]) > found ? std::abs(values[i]) : found;
    known = found;
    values += length;
  }
}

}  // namespace

Extremes finiteExtremesOf(std::span<const float> values) {
  return finiteExtremes(values.data(), std::ssize(values));
}

std::vector<double> largestAlong(const Tensor& values, int axis) {
  const AxisSplit split(values.shape(), axis);
  std::vector<float> largest(split.length);
  // Threads that took turns within a row would all read the same cache lines.
  forEachStretch(split.length, split.inner == 1 ? 0 : split.outer * split.inner,
                 [&](std::int64_t first, std::int64_t end) {
                   for (std::int64_t row = 0; row < split.outer; ++row) {
                     raiseToLargest(
                         values.values<float>().data() + (row * split.length + first) * split.inner,
                         split.inner, std::span(largest).subspan(first, end - first));
                   }
                 });
  return {largest.begin(), largest.end()};
}

}  // namespace ql
