#include "core/kernels/arithmetic/elementwise.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/crew.h"
#include "core/base/error.h"
#include "core/base/simd.h"

namespace ql {
namespace {

/// Calls `visitor` with the widest C++ type of `type`'s kind, which keeps instantiations few.
template <class Visitor>
Tensor visitComputeType(DType type, Visitor visitor) {
  if (type == DType::Float64) return visitor(double{});
  if (isFloat(type)) return visitor(float{});
  if (type == DType::UInt64) return visitor(std::uint64_t{});
  return visitor(std::int64_t{});
}

void requireSameKind(const Tensor& first, const Tensor& second) {
  require(infoOf(first.type()).storage == infoOf(second.type()).storage,
          "the operands are {} and {}, but must agree", nameOf(first.type()), nameOf(second.type()));
}

template <class T>
T divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "an integer is divided by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0 - static_cast<std::uint64_t>(a);
  }
  return a / b;
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  } else {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0 && base != 1 && base != -1) return 0;
    }
    std::uint64_t result = 1;
    auto factor = static_cast<std::uint64_t>(base);
    for (auto rest = static_cast<std::uint64_t>(exponent); rest != 0; rest >>= 1, factor *= factor) {
      if ((rest & 1) != 0) result *= factor;
    }
    return static_cast<T>(result);
  }
}

template <class T>
Tensor binaryAs(BinaryOp op, const Tensor& first, const Tensor& second, DType type) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const auto zip = [&](auto function) { return zipElements<T>(first, second, type, function); };
  switch (op) {
    case BinaryOp::Add:
      return zip([](Wrapping a, Wrapping b) { return static_cast<T>(a + b); });
    case BinaryOp::Sub:
      return zip([](Wrapping a, Wrapping b) { return static_cast<T>(a - b); });
    case BinaryOp::Mul:
      return zip([](Wrapping a, Wrapping b) { return static_cast<T>(a * b); });
    case BinaryOp::Div:
      return zip([](T a, T b) { return divide(a, b); });
    case BinaryOp::Pow:
      return zip([](T a, T b) { return power(a, b); });
    case BinaryOp::Min:
      return zip([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    default:
      return zip([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
  }
}

QL_VECTORIZED void clampRun(const float* values, std::int64_t count, float low, float high, float* out) {
  for (std::int64_t i = 0; i < count; ++i) {
    const float value = values[i] < low ? low : values[i];
    out[i] = value > high ? high : value;
  }
}

}  // namespace

Tensor binary(BinaryOp op, const Tensor& first, const Tensor& second) {
  if (op != BinaryOp::Pow) {
    requireSameKind(first, second);
  } else if (!isFloat(first.type()) && isFloat(second.type())) {
    return cast(binary(op, cast(first, DType::Float64), second), first.type());
  }
  return visitComputeType(first.type(), [&]<class T>(T) {
    const DType type = isFloat(first.type()) ? first.type() : dtypeOf<T>();
    return cast(binaryAs<T>(op, cast(first, dtypeOf<T>()), cast(second, dtypeOf<T>()), type), first.type());
  });
}

Tensor relate(Relation relation, const Tensor& first, const Tensor& second) {
  requireSameKind(first, second);
  using enum Relation;
  const bool ifLess = relation == Less || relation == LessOrEqual || relation == NotEqual;
  const bool ifEqual = relation == Equal || relation == LessOrEqual || relation == GreaterOrEqual;
  const bool ifGreater = relation == Greater || relation == GreaterOrEqual || relation == NotEqual;
  return visitComputeType(first.type(), [&]<class T>(T) {
    return zipElements<T, std::uint8_t>(cast(first, dtypeOf<T>()), cast(second, dtypeOf<T>()), DType::Bool,
                                        [&](T a, T b) {
                                          if (a < b) return ifLess;
                                          if (a > b) return ifGreater;
                                          return a == b ? ifEqual : relation == NotEqual;
                                        });
  });
}

Tensor select(const Tensor& condition, const Tensor& whenTrue, const Tensor& whenFalse) {
  requireSameKind(whenTrue, whenFalse);
  const Shape shape =
      broadcastShapes(condition.shape(), broadcastShapes(whenTrue.shape(), whenFalse.shape()));
  Tensor result(whenTrue.type(), shape);
  const auto choices = condition.values<std::uint8_t>();
  const std::array strides{broadcastStrides(condition.shape(), shape),
                           broadcastStrides(whenTrue.shape(), shape),
                           broadcastStrides(whenFalse.shape(), shape)};
  const int width = infoOf(result.type()).storageBytes;
  shareOutRuns<3>(shape, strides, [&](const Run<3>& run) {
    for (std::int64_t i = 0; i < run.length; ++i) {
      const int chosen = choices[run.offsets[0] + i * run.steps[0]] != 0 ? 1 : 2;
      const std::byte* source = chosen == 1 ? whenTrue.bytes() : whenFalse.bytes();
      std::memcpy(result.mutableBytes() + (run.start + i) * width,
                  source + (run.offsets[chosen] + i * run.steps[chosen]) * width, width);
    }
  });
  return result;
}

Tensor clamp(const Tensor& x, const Tensor& lowest, const Tensor& highest) {
  if (infoOf(x.type()).storage != DType::Float32) {
    const Tensor raised = lowest ? binary(BinaryOp::Max, x, cast(lowest, x.type()).reshaped({})) : x;
    return highest ? binary(BinaryOp::Min, raised, cast(highest, x.type()).reshaped({})) : raised;
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto low = static_cast<float>(lowest ? lowest.item() : -kInfinity);
  const auto high = static_cast<float>(highest ? highest.item() : kInfinity);
  Tensor result(x.type(), x.shape());
  forEachStretch(x.size(), 1, [&](std::int64_t first, std::int64_t end) {
    clampRun(x.values<float>().data() + first, end - first, low, high,
             result.mutableValues<float>().data() + first);
  });
  return result;
}

}  // namespace ql
