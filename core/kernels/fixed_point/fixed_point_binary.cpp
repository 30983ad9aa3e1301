#include "core/kernels/fixed_point/fixed_point_binary.h"

#include <bit>
#include <cmath>

#include "core/base/error.h"

namespace ql::fixed {
namespace {

/// `function(steps)` of each code's distance from the zero point, as int32.
template <class Function>
Tensor mapSteps(const Tensor& codes, const Coding& coding, Function function) {
  Tensor result(DType::Int32, codes.shape());
  const Tensor source = cast(codes, DType::Int32);
  const std::int32_t* in = source.values<std::int32_t>().data();
  std::int32_t* out = result.mutableValues<std::int32_t>().data();
  const std::int64_t count = codes.size();
  const std::int32_t zero = coding.zero;
  for (std::int64_t i = 0; i < count; ++i) out[i] = function(in[i] - zero);
  return result;
}

Tensor stepsOf(const Tensor& codes, const Coding& coding) {
  return mapSteps(codes, coding, [](std::int32_t steps) { return steps; });
}

/// The steps times `factor`, with `fractionBits` to keep what the product would round away.
Tensor scaledSteps(const Tensor& codes, const Coding& coding, double factor, int fractionBits) {
  const Multiplier multiplier = Multiplier::of(factor);
  const auto scaled = [=](std::int32_t steps) { return multiplier(shiftLeft(steps, fractionBits)); };
  constexpr int kByteCodes = 256;
  if (coding.isWide() || codes.size() < kByteCodes) return mapSteps(codes, coding, scaled);
  std::array<std::int32_t, kByteCodes> table{};
  for (std::int32_t code = coding.lowest; code <= coding.highest; ++code)
    table[static_cast<std::uint8_t>(code - coding.zero)] = scaled(code - coding.zero);
  return mapSteps(codes, coding, [&](std::int32_t steps) { return table[static_cast<std::uint8_t>(steps)]; });
}

/// `function` gives the result's distance from its zero point.
template <class Function>
Tensor combine(const Tensor& first, const Tensor& second, const Coding& output, Function function) {
  const auto encoded = [=](std::int32_t a, std::int32_t b) { return output.encode(function(a, b)); };
  return cast(zipElements<std::int32_t>(first, second, DType::Int32, encoded), output.type);
}

/// Both operands in units of `unit` / 2^fractionBits.
struct Aligned {
  Aligned(const Tensor& a, const Tensor& b, const BinaryCodings& c, int fractionBits)
      : unit(2.0 * std::max(c.first.scale, c.second.scale)),
        first(scaledSteps(a, c.first, c.first.scale / unit, fractionBits)),
        second(scaledSteps(b, c.second, c.second.scale / unit, fractionBits)) {}
  double unit;
  Tensor first;
  Tensor second;
};

Tensor addSigned(const Tensor& first, const Tensor& second, const BinaryCodings& c, std::int64_t sign) {
  const int fractionBits = c.output.isWide() ? 15 : 20;
  const Aligned aligned(first, second, c, fractionBits);
  const Multiplier multiplier =
      Multiplier::of(aligned.unit / std::ldexp(double{c.output.scale}, fractionBits));
  return combine(aligned.first, aligned.second, c.output, [=](std::int32_t a, std::int32_t b) {
    return multiplier(static_cast<std::int32_t>(a + sign * b));
  });
}

std::int32_t wrappingProduct(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>(std::int64_t{a} * b);
}

}  // namespace

Tensor add(const Tensor& first, const Tensor& second, const BinaryCodings& codings) {
  return addSigned(first, second, codings, 1);
}

Tensor subtract(const Tensor& first, const Tensor& second, const BinaryCodings& codings) {
  return addSigned(first, second, codings, -1);
}

Tensor addByShifting(BinaryOp op, const Tensor& first, const Tensor& second, const BinaryCodings& codings) {
  const auto shifted = [&](const Tensor& codes, const Coding& coding) {
    const auto shift =
        static_cast<int>(std::lround(std::log2(codings.output.scale) - std::log2(coding.scale)));
    require(shift >= 0 && shift < 32, "the output's scale is not the largest of three powers of two");
    return mapSteps(codes, coding, [=](std::int32_t steps) { return shiftRight(steps, shift); });
  };
  const std::int32_t sign = op == BinaryOp::Sub ? -1 : 1;
  return combine(shifted(first, codings.first), shifted(second, codings.second), codings.output,
                 [=](std::int32_t a, std::int32_t b) { return a + sign * b; });
}

Tensor multiply(const Tensor& first, const Tensor& second, const BinaryCodings& codings) {
  const Multiplier multiplier =
      Multiplier::of(codings.first.scale * codings.second.scale / codings.output.scale);
  return combine(stepsOf(first, codings.first), stepsOf(second, codings.second), codings.output,
                 [=](std::int32_t a, std::int32_t b) { return multiplier(wrappingProduct(a, b)); });
}

Tensor divide(const Tensor& first, const Tensor& second, const BinaryCodings& codings) {
  const Multiplier multiplier =
      Multiplier::of(codings.first.scale / (codings.second.scale * codings.output.scale));
  return combine(stepsOf(first, codings.first), stepsOf(second, codings.second), codings.output,
                 [=](std::int32_t a, std::int32_t b) {
                   require(b != 0, "an integer is divided by zero");
                   if (b < 0) a = -a;
                   const Multiplier inverse = Multiplier::reciprocalOf(std::abs(b));
                   const int headroom = std::countl_zero(static_cast<std::uint32_t>(a < 0 ? ~a : a)) - 1;
                   const std::int32_t quotient = multiplyHigh(shiftLeft(a, headroom), inverse.mantissa);
                   return Multiplier{multiplier.mantissa,
                                     multiplier.exponent + inverse.exponent - headroom}(quotient);
                 });
}

Tensor squaredDifference(const Tensor& first, const Tensor& second, const BinaryCodings& codings) {
  const int fractionBits = codings.output.isWide() ? 0 : 7;
  const Aligned aligned(first, second, codings, fractionBits);
  const Multiplier multiplier = Multiplier::of(aligned.unit * aligned.unit /
                                               std::ldexp(double{codings.output.scale}, 2 * fractionBits));
  return combine(aligned.first, aligned.second, codings.output,
                 [=](std::int32_t a, std::int32_t b) { return multiplier(wrappingProduct(a - b, a - b)); });
}

Tensor parametricRelu(const Tensor& x, const Tensor& slope, const BinaryCodings& codings) {
  const Multiplier positive = Multiplier::of(codings.first.scale / codings.output.scale);
  const Multiplier negative =
      Multiplier::of(codings.first.scale * codings.second.scale / codings.output.scale);
  return combine(
      stepsOf(x, codings.first), stepsOf(slope, codings.second), codings.output,
      [=](std::int32_t a, std::int32_t b) { return a >= 0 ? positive(a) : negative(wrappingProduct(a, b)); });
}

Tensor relate(Relation relation, const Tensor& first, const Coding& firstCoding, const Tensor& second,
              const Coding& secondCoding) {
  constexpr int kFractionBits = 8;
  return ql::relate(relation, scaledSteps(first, firstCoding, firstCoding.scale, kFractionBits),
                    scaledSteps(second, secondCoding, secondCoding.scale, kFractionBits));
}

}  // namespace ql::fixed
