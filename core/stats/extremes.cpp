#include "core/stats/extremes.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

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

}  // namespace

Extremes finiteExtremesOf(std::span<const float> values) {
  return finiteExtremes(values.data(), std::ssize(values));
}

std::vector<double> largestAlong(const Tensor& values, int axis) {
  const AxisSplit split(values.shape(), axis);
  std::vector<double> largest(split.length);
  const float* next = values.values<float>().data();
  for (std::int64_t run = 0; run < split.outer * split.length; ++run, next += split.inner) {
    float found = 0;
#pragma omp simd reduction(max : found)
    for (std::int64_t i = 0; i < split.inner; ++i)
      found = std::abs(next[i]) > found ? std::abs(next[i]) : found;
    largest[run % split.length] = std::max<double>(largest[run % split.length], found);
  }
  return largest;
}

}  // namespace ql
