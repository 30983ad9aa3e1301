#include "core/kernels/arithmetic/unary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/exponential.h"

namespace ql {

Tensor unary(UnaryOp op, const Tensor& x) {
  using enum UnaryOp;
  // A double cannot hold every 64-bit integer.
  if (isInteger(x.type()) && (op == Neg || op == Abs)) {
    Tensor negated = binary(BinaryOp::Sub, Tensor::zeros(x.type(), {}), x);
    if (op == Neg) return negated;
    return infoOf(x.type()).lowest < 0 ? binary(BinaryOp::Max, x, negated) : x;
  }
  if (infoOf(x.type()).storage == DType::Float32) {
    Tensor result(x.type(), x.shape());
    if (mapExponential(op, x.values<float>().data(), result.mutableValues<float>().data(), x.size()))
      return result;
  }
  // clang-format off
  switch (op) {
    case Abs: return mapElements(x, [](auto v) { return std::abs(v); });
    case Neg: return mapElements(x, [](auto v) { return -v; });
    case Floor: return mapElements(x, [](auto v) { return std::floor(v); });
    case Ceil: return mapElements(x, [](auto v) { return std::ceil(v); });
    case Round: return mapElements(x, [](auto v) { return std::rint(v); });
    case Sqrt: return mapElements(x, [](auto v) { return std::sqrt(v); });
    case Rsqrt: return mapElements(x, [](auto v) { return 1 / std::sqrt(v); });
    case Reciprocal: return mapElements(x, [](auto v) { return 1 / v; });
    case Square: return mapElements(x, [](auto v) { return v * v; });
    case Exp: return mapElements(x, [](auto v) { return std::exp(v); });
    case Log: return mapElements(x, [](auto v) { return std::log(v); });
    case Sin: return mapElements(x, [](auto v) { return std::sin(v); });
    case Cos: return mapElements(x, [](auto v) { return std::cos(v); });
    case Tanh: return mapElements(x, [](auto v) { return std::tanh(v); });
    case Erf: return mapElements(x, [](auto v) { return std::erf(v); });
    case Sigmoid: return mapElements(x, [](auto v) { return 1 / (1 + std::exp(-v)); });
    case Softplus:
      return mapElements(x, []<class T>(T v) { return std::max<T>(v, 0) + std::log1p(std::exp(-std::abs(v))); });
    case HardSwish: return mapElements(x, []<class T>(T v) { return v * std::clamp<T>(v + 3, 0, 6) / 6; });
    case Gelu: return mapElements(x, []<class T>(T v) { return v / 2 * (1 + std::erf(v / std::numbers::sqrt2_v<T>)); });
    default:
      return mapElements(x, []<class T>(T v) {
        const T slope = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
        return v / 2 * (1 + std::tanh(slope * (v + static_cast<T>(0.044715) * v * v * v)));
      });
  }
  // clang-format on
}

Tensor leakyRelu(const Tensor& x, const Tensor& slope) {
  const auto leak = [](auto value, auto factor) { return value < 0 ? value * factor : value; };
  if (infoOf(x.type()).storage == DType::Float32)
    return zipElements<float>(x, toFloat(slope), x.type(), leak);
  return cast(zipElements<double>(cast(x, DType::Float64), cast(slope, DType::Float64), DType::Float64, leak),
              x.type());
}

Tensor elu(const Tensor& x, double alpha) {
  return mapElements(x, [alpha]<class T>(T v) { return v < 0 ? static_cast<T>(alpha) * std::expm1(v) : v; });
}

}  // namespace ql
