#include "core/kernels/rounding/range_rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr int kFinestPosition = 127;
constexpr int kPositionsTried = 5;

struct NudgedRange {
  float scale = std::numeric_limits<float>::min();
  float zeroPoint = 0;
  float lowest = 0;
  float highest = 0;
};

std::vector<NudgedRange> nudge(const Grid& grid, const Tensor& lowest, const Tensor& highest) {
  require(lowest.size() == highest.size() && lowest.size() > 0, "there are {} minima, but {} maxima",
          lowest.size(), highest.size());
  const auto first = static_cast<float>(grid.lowest);
  const auto last = static_cast<float>(grid.highest);
  std::vector<NudgedRange> ranges(lowest.size());
  for (std::int64_t index = 0; index < lowest.size(); ++index) {
    const auto low = static_cast<float>(lowest.at(index));
    const auto high = static_cast<float>(highest.at(index));
    NudgedRange& range = ranges[index];
    range.zeroPoint = first;
    if (low == 0 && high == 0) continue;  // Every value becomes zero.
    range.scale = (high - low) / (last - first);
    range.zeroPoint = std::round(std::clamp(first - low / range.scale, first, last));
    range.lowest = (first - range.zeroPoint) * range.scale;
    range.highest = (last - range.zeroPoint) * range.scale;
  }
  return ranges;
}

QL_VECTORIZED void roundInRange(const float* in, float* out, std::int64_t count, std::int64_t stride,
                                NudgedRange range) {
  const float zero = std::floor(-range.lowest / range.scale + 0.5F);
  for (std::int64_t i = 0; i < count; i += stride) {
    const float shifted = std::max(std::min(in[i], range.highest), range.lowest) - range.lowest;
    out[i] = std::floor(shifted / range.scale - zero + 0.5F) * range.scale;
  }
}

double roundingCost(const Tensor& x, const Quantization& quantization, PositionSearch search) {
  const Tensor rounded = fakeQuantize(x, quantization);
  const auto before = x.values<float>();
  const auto after = rounded.values<float>();
  double cost = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const double error = std::abs(after[i] - before[i]);
    cost += search == PositionSearch::LeastSquaredError ? error * error
                                                        : std::sqrt(error / (std::abs(before[i]) + 1e-9));
  }
  return cost;
}

}  // namespace

Quantization nudgedQuantization(const Grid& grid, const Tensor& lowest, const Tensor& highest) {
  std::vector<float> scales;
  std::vector<float> zeroPoints;
  for (const NudgedRange& range : nudge(grid, lowest, highest)) {
    scales.push_back(range.scale);
    zeroPoints.push_back(range.zeroPoint);
  }
  return {grid, Tensor::of(lowest.shape(), scales), Tensor::of(lowest.shape(), zeroPoints)};
}

Tensor fakeQuantizeNudged(const Tensor& x, const Grid& grid, const Tensor& lowest, const Tensor& highest) {
  const std::vector<NudgedRange> ranges = nudge(grid, lowest, highest);
  const std::int64_t channels = std::ssize(ranges);
  if (channels > 1 && channels != x.dim(-1))
    fail("{} ranges do not fit the last axis of shape {}", channels, formatShape(x.shape()));
  const Tensor source = toFloat(x);
  Tensor result(DType::Float32, x.shape());
  for (std::int64_t channel = 0; channel < std::min(channels, x.size()); ++channel) {
    roundInRange(source.values<float>().data() + channel, result.mutableValues<float>().data() + channel,
                 x.size() - channel, channels, ranges[channel]);
  }
  return result;
}

Tensor scaleOfPosition(int position) { return Tensor::scalar(std::ldexp(1.0F, -position)); }

int chooseFixPosition(const Tensor& x, const Grid& grid, PositionSearch search) {
  const Tensor source = toFloat(x);
  float low = 0;
  float high = 0;
  for (const float value : source.values<float>()) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double step = std::max(low / (grid.lowest - 0.5), high / (grid.highest + 0.5));
  if (step == 0) return kFinestPosition;
  const auto widest =
      static_cast<int>(std::clamp<double>(std::floor(-std::log2(step)), -kFinestPosition, kFinestPosition));
  if (search == PositionSearch::NoOverflow) return widest;
  int best = widest;
  double leastCost = std::numeric_limits<double>::infinity();
  for (int position = widest; position < widest + kPositionsTried; ++position) {
    const double cost = roundingCost(source, {grid, scaleOfPosition(position)}, search);
    if (cost < leastCost) {
      leastCost = cost;
      best = position;
    }
  }
  return best;
}

}  // namespace ql
