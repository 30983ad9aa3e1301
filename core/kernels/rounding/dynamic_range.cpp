#include "core/kernels/rounding/dynamic_range.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/strided.h"

namespace ql {
namespace {

struct Range {
  float scale = 1;
  float inverse = 1;
  float zero = 0;
};

Range rangeFor(float smallest, float largest, const Grid& grid, bool symmetric) {
  const double low = std::min(smallest, 0.0F);
  const double high = std::max(largest, 0.0F);
  const double reach = std::max(-low, high);
  const double scale = symmetric ? reach / grid.highest : (high - low) / (grid.highest - grid.lowest);
  if (!std::isnormal(static_cast<float>(scale))) return {};
  if (symmetric) return {static_cast<float>(scale), static_cast<float>(grid.highest / reach), 0};
  // The end that lies nearer to zero gives the zero point with the smaller error.
  const bool fromLow = -grid.lowest - low / scale < grid.highest + high / scale;
  const double zero = std::round(fromLow ? grid.lowest - low / scale : grid.highest - high / scale);
  return {static_cast<float>(scale), 1 / static_cast<float>(scale),
          static_cast<float>(std::clamp(zero, grid.lowest, grid.highest))};
}

/// With a shape that broadcasts against x.
std::pair<std::vector<Range>, Shape> rangesOf(const Tensor& x, const DynamicRange& rule) {
  const Ints axes = rule.depth > 0 ? Ints{rule.depthAxis} : axesFrom(1, x.rank());
  const Tensor smallest = reduce(ReduceOp::Min, x, axes, true);
  const Tensor largest = reduce(ReduceOp::Max, x, axes, true);
  std::vector<Range> ranges;
  ranges.reserve(smallest.size());
  for (std::int64_t index = 0; index < smallest.size(); ++index)
    ranges.push_back(rangeFor(smallest.values<float>()[index], largest.values<float>()[index], rule.grid(),
                              rule.symmetric));
  return {ranges, smallest.shape()};
}

}  // namespace

Grid DynamicRange::grid() const {
  return {.lowest = symmetric ? -127.0 : -128.0,
          .tie = Tie::AwayFromZero,
          .axis = depth > 0 ? depthAxis : 0,
          .blockSize = std::max<std::int64_t>(depth, 0)};
}

Quantization DynamicRange::quantizationOf(const Tensor& x) const {
  auto [ranges, shape] = rangesOf(x, *this);
  if (depth <= 0) shape = {std::ssize(ranges)};
  Quantization result{.grid = grid(), .scale = {DType::Float32, shape}, .zeroPoint = {DType::Float32, shape}};
  std::ranges::transform(ranges, result.scale.mutableValues<float>().begin(), &Range::scale);
  std::ranges::transform(ranges, result.zeroPoint.mutableValues<float>().begin(), &Range::zero);
  return result;
}

Tensor DynamicRange::rounded(const Tensor& x) const {
  const auto [ranges, shape] = rangesOf(x, *this);
  Tensor result(DType::Float32, x.shape());
  const float* in = x.values<float>().data();
  float* out = result.mutableValues<float>().data();
  const auto lowest = static_cast<float>(grid().lowest);
  const auto highest = static_cast<float>(grid().highest);
  const Range* first = ranges.data();
  forEachRun<1>(x.shape(), {broadcastStrides(shape, x.shape())}, [&](const Run<1>& run) {
    for (std::int64_t i = 0; i < run.length; ++i) {
      const Range& range = first[run.offsets[0] + i * run.steps[0]];
      const float steps = std::round(in[run.start + i] * range.inverse);
      out[run.start + i] = std::clamp(steps, lowest - range.zero, highest - range.zero) * range.scale;
    }
  });
  return result;
}

}  // namespace ql
