#pragma once

#include "core/kernels/moving/strided.h"
#include "core/tensor/convert.h"

/// Kernels give results in their first operand's type. They leave narrow floats unrounded: the
/// runtime rounds each step's result.
namespace ql {

enum class BinaryOp : std::uint8_t { Add, Sub, Mul, Div, Pow, Min, Max };
enum class Relation : std::uint8_t { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual };

/// Broadcasts. Integers wrap, and their division truncates.
Tensor binary(BinaryOp op, const Tensor& first, const Tensor& second);
Tensor relate(Relation relation, const Tensor& first, const Tensor& second);
Tensor select(const Tensor& condition, const Tensor& whenTrue, const Tensor& whenFalse);
/// An absent bound does not apply. NaN stays NaN.
Tensor clamp(const Tensor& x, const Tensor& lowest, const Tensor& highest);

// Both may call `function` from several threads.

/// Applies `function(a, b)` under broadcasting to operands held as T.
template <class T, class Result = T, class Function>
Tensor zipElements(const Tensor& first, const Tensor& second, DType type, Function function) {
  Tensor result(type, broadcastShapes(first.shape(), second.shape()));
  const T* firstValues = first.values<T>().data();
  const T* secondValues = second.values<T>().data();
  Result* resultValues = result.mutableValues<Result>().data();
  const Shape& shape = result.shape();
  shareOutRuns<2>(shape, {broadcastStrides(first.shape(), shape), broadcastStrides(second.shape(), shape)},
                  [&](const Run<2>& run) {
                    const T* a = firstValues + run.offsets[0];
                    const T* b = secondValues + run.offsets[1];
                    Result* out = resultValues + run.start;
                    const std::int64_t length = run.length;
                    if (run.steps[0] == 0) {
                      for (std::int64_t i = 0; i < length; ++i) out[i] = function(*a, b[i]);
                    } else if (run.steps[1] == 0) {
                      for (std::int64_t i = 0; i < length; ++i) out[i] = function(a[i], *b);
                    } else {
                      for (std::int64_t i = 0; i < length; ++i) out[i] = function(a[i], b[i]);
                    }
                  });
  return result;
}

/// Applies a generic `function(x)` in float where the tensor is held so, else in double.
template <class Function>
Tensor mapElements(const Tensor& x, Function function) {
  const auto mapAs = [&]<class T>(T, const Tensor& source) {
    Tensor result(source.type(), source.shape());
    const T* in = source.values<T>().data();
    T* out = result.mutableValues<T>().data();
    forEachStretch(source.size(), 1, [in, out, &function](std::int64_t first, std::int64_t end) {
      // A copy of its own cannot be taken for a part of the result, which would keep the loop from vectors.
      const Function own = function;
      for (std::int64_t i = first; i < end; ++i) out[i] = static_cast<T>(own(in[i]));
    });
    return result;
  };
  if (infoOf(x.type()).storage == DType::Float32) return mapAs(float{}, x);
  return cast(mapAs(double{}, cast(x, DType::Float64)), x.type());
}

}  // namespace ql
