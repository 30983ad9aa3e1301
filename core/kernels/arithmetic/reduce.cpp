#include "core/kernels/arithmetic/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/moving/strided.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

template <class T, class Total, class Combine>
Tensor accumulate(const Tensor& x, const Shape& kept, Total initial, Combine combine) {
  Tensor result(dtypeOf<Total>(), kept);
  const auto totals = result.mutableValues<Total>();
  std::ranges::fill(totals, initial);
  const T* source = x.values<T>().data();
  forEachRun<1>(x.shape(), {broadcastStrides(kept, x.shape())}, [&](const Run<1>& run) {
    const T* values = source + run.start;
    Total* target = totals.data() + run.offsets[0];
    if (run.steps[0] == 0) {
      Total total = *target;
      for (std::int64_t i = 0; i < run.length; ++i) total = combine(total, values[i]);
      *target = total;
    } else {
      for (std::int64_t i = 0; i < run.length; ++i) target[i] = combine(target[i], values[i]);
    }
  });
  return result;
}

QL_VECTORIZED double sumOfFloats(const float* values, std::int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += values[i];
  return sum;
}

/// NaN if any is. A `sign` of -1 gives the smallest.
QL_VECTORIZED float largestOfFloats(const float* values, std::int64_t count, float sign) {
  float largest = -HUGE_VALF;
  int nan = 0;
#pragma omp simd reduction(max : largest) reduction(| : nan)
  for (std::int64_t i = 0; i < count; ++i) {
    const float value = sign * values[i];
    largest = value > largest ? value : largest;
    nan |= std::isnan(value) ? 1 : 0;
  }
  return nan != 0 ? NAN : sign * largest;
}

/// Whether the reduced axes are the last ones, so that each result has a row of its own.
bool reducesRows(const Shape& shape, const Shape& kept) {
  const auto reduced = std::ranges::mismatch(shape, kept).in2;
  return std::all_of(reduced, kept.end(), [](std::int64_t length) { return length == 1; });
}

/// The usual case: a pool over a picture, a norm's mean, a channel's range.
Tensor reduceFloatRows(ReduceOp op, const Tensor& x, const Shape& kept) {
  Tensor result(DType::Float64, kept);
  const std::int64_t length = x.size() / result.size();
  const double divisor = op == ReduceOp::Mean ? static_cast<double>(length) : 1;
  forEachStretch(result.size(), length, [&](std::int64_t first, std::int64_t end) {
    const float* values = x.values<float>().data() + first * length;
    for (double& total : result.mutableValues<double>().subspan(first, end - first)) {
      total = op == ReduceOp::Min || op == ReduceOp::Max
                  ? largestOfFloats(values, length, op == ReduceOp::Max ? 1 : -1)
                  : sumOfFloats(values, length) / divisor;
      values += length;
    }
  });
  return result;
}

template <class T, class Total>
Tensor reduceAs(ReduceOp op, const Tensor& x, const Shape& kept, DType type) {
  using Wrapping = std::conditional_t<std::is_integral_v<Total>, std::uint64_t, Total>;
  using Limits = std::numeric_limits<Total>;
  // What an empty set gives.
  Total lowest = -Limits::infinity();
  Total highest = Limits::infinity();
  if constexpr (std::is_integral_v<Total>) {
    const bool narrow = infoOf(type).bits < 64;
    lowest = narrow ? static_cast<Total>(infoOf(type).lowest) : Limits::lowest();
    highest = narrow ? static_cast<Total>(infoOf(type).highest) : Limits::max();
  }
  if (op == ReduceOp::Product)
    return accumulate<T, Total>(x, kept, 1, [](Wrapping a, Wrapping b) { return a * b; });
  if (op == ReduceOp::Min)
    return accumulate<T>(x, kept, highest, [](Total a, Total b) { return b < a || std::isnan(b) ? b : a; });
  if (op == ReduceOp::Max)
    return accumulate<T>(x, kept, lowest, [](Total a, Total b) { return b > a || std::isnan(b) ? b : a; });
  Tensor sums = accumulate<T, Total>(x, kept, 0, [](Wrapping a, Wrapping b) { return a + b; });
  if (op == ReduceOp::Mean && (x.size() > 0 || isFloat(type))) {
    const std::int64_t count = x.size() / std::max<std::int64_t>(1, sums.size());
    for (Total& sum : sums.mutableValues<Total>()) sum /= static_cast<Total>(count);
  }
  return sums;
}

}  // namespace

Tensor reduce(ReduceOp op, const Tensor& x, const Ints& axes, bool keepDims) {
  if (axes.empty()) return x;
  Shape kept = x.shape();
  for (const std::int64_t axis : axes) kept[resolveAxis(axis, kept.size())] = 1;
  Tensor totals;
  if (x.type() == DType::Float64) {
    totals = reduceAs<double, double>(op, x, kept, x.type());
  } else if (isFloat(x.type()) && x.size() > 0 && op != ReduceOp::Product && reducesRows(x.shape(), kept)) {
    totals = reduceFloatRows(op, x, kept);
  } else if (isFloat(x.type())) {
    totals = reduceAs<float, double>(op, x, kept, x.type());
  } else if (x.type() == DType::UInt64) {
    totals = reduceAs<std::uint64_t, std::uint64_t>(op, x, kept, x.type());
  } else {
    totals = reduceAs<std::int64_t, std::int64_t>(op, cast(x, DType::Int64), kept, x.type());
  }
  return cast(keepDims ? totals : squeeze(totals, axes), x.type());
}

Tensor argExtreme(ReduceOp op, const Tensor& x, std::int64_t axis, bool keepDims, bool last) {
  const int along = resolveAxis(axis, x.rank());
  const AxisSplit parts(x.shape(), along);
  require(parts.length > 0, "an empty axis has no largest or smallest element");
  Shape shape = x.shape();
  shape[along] = 1;
  Tensor result = Tensor::zeros(DType::Int64, shape);
  const auto positions = result.mutableValues<std::int64_t>();
  visitStorage(x.type(), [&]<class T>(T) {
    for (std::int64_t i = 0; i < result.size(); ++i) {
      const T* line = x.values<T>().data() + i / parts.inner * parts.length * parts.inner + i % parts.inner;
      for (std::int64_t k = 1; k < parts.length; ++k) {
        const T value = line[k * parts.inner];
        const T best = line[positions[i] * parts.inner];
        if ((op == ReduceOp::Max ? value > best : value < best) || (last && value == best)) positions[i] = k;
      }
    }
  });
  return keepDims ? result : squeeze(result, {along});
}

Ints axesFrom(int first, int rank) {
  Ints axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace ql
