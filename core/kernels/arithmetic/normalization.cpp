#include "core/kernels/arithmetic/normalization.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/exponential.h"

namespace ql {
namespace {

template <class T>
Tensor softmaxAs(const Tensor& x, int axis, bool logarithm) {
  const AxisSplit split(x.shape(), axis);
  Tensor result(x.type(), x.shape());
  const auto normalize = [&, length = split.length, inner = split.inner](std::int64_t line) {
    const std::int64_t start = line / inner * length * inner + line % inner;
    const T* in = x.values<T>().data() + start;
    T* out = result.mutableValues<T>().data() + start;
    if constexpr (std::is_same_v<T, float>) {
      if (inner == 1 && !logarithm) {
        softmaxOfRow(in, out, length);
        return;
      }
    }
    const std::int64_t end = length * inner;
    T largest = in[0];
    for (std::int64_t i = 0; i < end; i += inner) largest = std::max(largest, in[i]);
    double sum = 0;
    for (std::int64_t i = 0; i < end; i += inner) sum += out[i] = std::exp(in[i] - largest);
    const auto total = static_cast<T>(logarithm ? std::log(sum) : sum);
    for (std::int64_t i = 0; i < end; i += inner)
      out[i] = logarithm ? in[i] - largest - total : out[i] / total;
  };
  forEachStretch(split.length > 0 ? split.outer * split.inner : 0, split.length,
                 [&](std::int64_t first, std::int64_t end) {
                   for (std::int64_t line = first; line < end; ++line) normalize(line);
                 });
  return result;
}

template <class T>
Standardized standardizeAs(const Tensor& x, int firstAxis, double epsilon, bool centered) {
  Shape reduced = x.shape();
  std::fill(reduced.begin() + firstAxis, reduced.end(), 1);
  Standardized result{{dtypeOf<T>(), x.shape()}, {dtypeOf<T>(), reduced}, {dtypeOf<T>(), reduced}};
  const std::int64_t length = productOf(x.shape(), firstAxis, x.rank());
  const auto standardizeRow = [&, length, epsilon](std::int64_t row) {
    const T* in = x.values<T>().data() + row * length;
    T* out = result.values.mutableValues<T>().data() + row * length;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::int64_t i = 0; i < length; ++i) sum += in[i];
    const double mean = centered ? sum / static_cast<double>(length) : 0;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (std::int64_t i = 0; i < length; ++i) squares += (in[i] - mean) * (in[i] - mean);
    const double inverse = 1 / std::sqrt(squares / static_cast<double>(length) + epsilon);
    for (std::int64_t i = 0; i < length; ++i) out[i] = static_cast<T>((in[i] - mean) * inverse);
    result.mean.mutableValues<T>()[row] = static_cast<T>(mean);
    result.inverseDeviation.mutableValues<T>()[row] = static_cast<T>(inverse);
  };
  forEachStretch(result.mean.size(), length, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) standardizeRow(row);
  });
  return result;
}

}  // namespace

Tensor softmax(const Tensor& x, std::int64_t axis, bool logarithm) {
  const int along = resolveAxis(axis, x.rank());
  return x.type() == DType::Float64 ? softmaxAs<double>(x, along, logarithm)
                                    : softmaxAs<float>(x, along, logarithm);
}

Tensor batchNorm(const Tensors& operands, double epsilon, std::int64_t channelAxis) {
  using enum BinaryOp;
  const Tensor& x = operands.at(0);
  const auto parameter = [&](int index) {
    require(operands.at(index).size() == x.dim(channelAxis), "a list of {} values does not fit {} channels",
            operands[index].size(), x.dim(channelAxis));
    return alongAxis(cast(operands[index], DType::Float64), channelAxis, x.rank());
  };
  const Tensor factor = binary(
      Div, parameter(1), mapElements(parameter(4), [epsilon](auto v) { return std::sqrt(v + epsilon); }));
  const Tensor offset = binary(Sub, parameter(2), binary(Mul, parameter(3), factor));
  const DType held = infoOf(x.type()).storage;
  return binary(Add, binary(Mul, x, cast(factor, held)), cast(offset, held));
}

Standardized standardize(const Tensor& x, std::int64_t firstAxis, double epsilon, bool centered) {
  const int first = resolveAxis(firstAxis, x.rank());
  return x.type() == DType::Float64 ? standardizeAs<double>(x, first, epsilon, centered)
                                    : standardizeAs<float>(x, first, epsilon, centered);
}

Tensor alongAxis(const Tensor& list, std::int64_t axis, int rank) {
  Shape shape(rank, 1);
  shape[resolveAxis(axis, rank)] = list.size();
  return list.reshaped(shape);
}

}  // namespace ql
