#include "core/kernels/spatial/pool.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/crew.h"
#include "core/base/progress.h"
#include "core/base/simd.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The taps of one window along one axis that fall inside the input.
struct Taps {
  std::int64_t first;
  std::int64_t count;
  std::int64_t divisor;
};

std::vector<Taps> tapsAlong(const PlacedWindow& window, std::size_t axis, PoolOp op) {
  const std::int64_t dilation = window.dilations[axis];
  std::vector<Taps> all;
  for (std::int64_t position = 0; position < window.output[axis]; ++position) {
    const std::int64_t start = position * window.strides[axis] - window.before[axis];
    const auto tapsBelow = [&](std::int64_t end) {
      return std::clamp<std::int64_t>((end - start + dilation - 1) / dilation, 0, window.size[axis]);
    };
    const std::int64_t count = tapsBelow(window.input[axis]) - tapsBelow(0);
    std::int64_t divisor = op == PoolOp::Average ? count : 1;
    if (op == PoolOp::AverageWithPadding) divisor = tapsBelow(window.input[axis] + window.after[axis]);
    all.push_back({start + tapsBelow(0) * dilation, count, divisor});
  }
  return all;
}

/// The positions from `first` to before `end` have whole windows, and nothing to divide by.
struct WholeWindows {
  WholeWindows(const std::vector<Taps>& all, std::int64_t size) {
    const auto isWhole = [size](const Taps& taps) { return taps.count == size && taps.divisor <= 1; };
    const auto start = std::ranges::find_if(all, isWhole);
    first = start - all.begin();
    end = std::find_if_not(start, all.end(), isWhole) - all.begin();
  }

  std::int64_t first;
  std::int64_t end;
};

struct AxisOfPool {
  std::int64_t length;
  std::int64_t inner;
  std::int64_t tapStep;
  bool byTwos;
  std::span<const Taps> taps;
  WholeWindows whole;
};

/// Along the last axis, where a loop over one window is too short for a vector unit.
template <class T, class Combine>
[[gnu::always_inline]] inline void poolEveryOther(const T* source, std::int64_t taps, std::int64_t tapStep,
                                                  std::span<T> target, T initial, Combine combine) {
  std::ranges::fill(target, initial);
  for (std::int64_t tap = 0; tap < taps; ++tap, source += tapStep) {
    for (std::size_t i = 0; i < target.size(); ++i) target[i] = combine(target[i], source[2 * i]);
  }
}

template <class T, class Combine>
QL_VECTORIZED void poolRows(const T* source, T* target, std::int64_t rows, const AxisOfPool& axis, T initial,
                            Combine combine) {
  const auto [length, inner, tapStep, byTwos, allTaps, whole] = axis;
  for (std::int64_t row = 0; row < rows; ++row, source += length * inner) {
    for (std::int64_t position = 0; position < std::ssize(allTaps); ++position) {
      const Taps& taps = allTaps[position];
      if (byTwos && position == whole.first) {
        poolEveryOther(source + taps.first, taps.count, tapStep, std::span(target, whole.end - whole.first),
                       initial, combine);
        target += whole.end - whole.first;
        position = whole.end - 1;
        continue;
      }
      if (inner == 1) {
        T value = initial;
        for (std::int64_t tap = 0; tap < taps.count; ++tap)
          value = combine(value, source[taps.first + tap * tapStep]);
        *target = value;
      } else {
        std::fill_n(target, inner, initial);
        for (std::int64_t tap = 0; tap < taps.count; ++tap) {
          const T* line = source + taps.first * inner + tap * tapStep;
          for (std::int64_t i = 0; i < inner; ++i) target[i] = combine(target[i], line[i]);
        }
      }
      if (taps.divisor > 1) {
        for (std::int64_t i = 0; i < inner; ++i) target[i] /= static_cast<T>(taps.divisor);
      }
      target += inner;
    }
  }
}

template <class T, class Combine>
Tensor poolAxis(const Tensor& x, int axis, const PlacedWindow& window, std::size_t index, PoolOp op,
                T initial, Combine combine) {
  const AxisSplit split(x.shape(), axis);
  Shape shape = x.shape();
  shape[axis] = window.output[index];
  Tensor result(x.type(), shape);
  if (result.size() == 0) return result;
  const std::vector<Taps> taps = tapsAlong(window, index, op);
  const AxisOfPool along{split.length,
                         split.inner,
                         window.dilations[index] * split.inner,
                         split.inner == 1 && window.strides[index] == 2,
                         taps,
                         {taps, window.size[index]}};
  const std::int64_t rowSize = result.size() / split.outer;
  forEachStretch(split.outer, rowSize, [&](std::int64_t first, std::int64_t end) {
    poolRows(x.values<T>().data() + first * split.length * split.inner,
             result.mutableValues<T>().data() + first * rowSize, end - first, along, initial, combine);
  });
  return result;
}

template <class T>
QL_VECTORIZED bool holdsNan(std::span<const T> values) {
  int found = 0;
#pragma omp simd reduction(| : found)
  for (std::size_t i = 0; i < values.size(); ++i) found |= std::isnan(values[i]) ? 1 : 0;
  return found != 0;
}

/// A box window is separable, so the axes are pooled one after another.
template <class T>
Tensor poolAs(PoolOp op, const Tensor& given, const PlacedWindow& window, Layout layout) {
  const T lowest = isFloat(given.type()) ? -std::numeric_limits<T>::infinity()
                                         : static_cast<T>(infoOf(given.type()).lowest);
  Tensor x = cast(given, dtypeOf<T>());
  // Passing NaN on takes a branch for each tap, so it is only done where there is any.
  const bool passesNan = op == PoolOp::Max && holdsNan(x.values<T>());
  for (std::size_t index = 0; index < window.size.size(); ++index) {
    throwIfCancelled();
    const int axis = static_cast<int>(index) + (layout == Layout::ChannelsFirst ? 2 : 1);
    if (op == PoolOp::Max && !passesNan) {
      x = poolAxis<T>(x, axis, window, index, op, lowest, [](T a, T b) { return a > b ? a : b; });
    } else if (op == PoolOp::Max) {
      x = poolAxis<T>(x, axis, window, index, op, lowest,
                      [](T a, T b) { return std::isnan(b) ? b : std::max(a, b); });
    } else {
      x = poolAxis<T>(x, axis, window, index, op, 0, [](T a, T b) { return a + b; });
    }
  }
  return x;
}

}  // namespace

Tensor pool(PoolOp op, const Tensor& x, const Window& window, Layout layout) {
  const PlacedWindow placed = placeWindow(window, spatialShapeOf(x.shape(), layout));
  if (infoOf(x.type()).storage == DType::Float32)
    return poolAs<float>(op, x, placed, layout).relabelled(x.type());
  if (infoOf(x.type()).bits <= 16) return cast(poolAs<float>(op, x, placed, layout), x.type());
  return cast(poolAs<double>(op, x, placed, layout), x.type());
}

}  // namespace ql
