#include "core/kernels/fixed_point/fixed_point_unary.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace ql::fixed {
namespace {

std::int16_t saturated(std::int64_t x) {
  return static_cast<std::int16_t>(std::clamp<std::int64_t>(x, INT16_MIN, INT16_MAX));
}

/// For a value that is whole already. NaN gives the lowest.
std::int64_t toInteger(double whole) {
  return static_cast<std::int64_t>(std::min(0x1p30, std::max(-0x1p30, whole)));
}

/// 65536 * sigmoid(index / 24), at the knots between which the 16-bit sigmoid and tanh run straight.
/// Each is moved by half the error that its piece would have in the middle.
std::int64_t sigmoidKnot(std::int64_t index) {
  static const std::array<std::int32_t, 256> knots = [] {
    const auto curve = [](double position) { return 65536 / (1 + std::exp(-position / 24)); };
    std::array<std::int32_t, 256> all{};
    for (int i = 0; i < all.size(); ++i) {
      const double error = (curve(i) + curve(i + 1)) / 2 - curve(i + 0.5);
      all[i] = static_cast<std::int32_t>(std::lround(curve(i) - error / 2));
    }
    all.back() = UINT16_MAX;
    return all;
  }();
  return knots[index];
}

/// The magnitude of a 16-bit code in units of 1 / (3 * 4096), and its sign.
CodeFunction onSigmoidAxis(const Coding& input, int largestExactShift) {
  const double exponent = std::log2(input.scale) + 12;
  const auto shift = std::lround(exponent);
  if (std::abs(exponent - static_cast<double>(shift)) < 1e-3 && shift >= 0 && shift <= largestExactShift)
    return [shift](std::int32_t code) { return code * (3 << shift); };
  double factor = input.scale * 4096.0 * 3.0;
  int fractionBits = 0;
  for (; factor <= INT16_MAX / 2.0 && fractionBits <= 30; ++fractionBits) factor *= 2;
  return [whole = toInteger(std::floor(factor)), fractionBits](std::int32_t code) {
    return static_cast<std::int32_t>((code * whole + ((std::int64_t{1} << fractionBits) >> 1)) >>
                                     fractionBits);
  };
}

/// 2^(16 + fractionBits) * sigmoid of a magnitude that has `fractionBits` below the knots' index.
std::int64_t betweenKnots(std::int64_t magnitude, int fractionBits, std::int64_t beyond) {
  const std::int64_t index = magnitude >> fractionBits;
  if (index >= UINT8_MAX) return beyond;
  const std::int64_t fraction = magnitude - (index << fractionBits);
  return (sigmoidKnot(index) << fractionBits) + fraction * (sigmoidKnot(index + 1) - sigmoidKnot(index));
}

}  // namespace

Tensor tabulate(const CodeFunction& function, DType input, DType output) {
  std::vector<std::int32_t> values;
  for (auto code = static_cast<std::int32_t>(infoOf(input).lowest); code <= infoOf(input).highest; ++code)
    values.push_back(function(code));
  return cast(Tensor::list(values), output);
}

Tensor lookUp(const Tensor& codes, const Tensor& table) {
  const DTypeInfo& info = infoOf(codes.type());
  require(isInteger(codes.type()) && info.highest - info.lowest + 1 == static_cast<double>(table.size()),
          "codes of type {} are not what the file declares", info.name);
  const Tensor source = cast(codes, DType::Int32);
  Tensor result(table.type(), codes.shape());
  visitStorage(table.type(), [&]<class T>(T) {
    const T* entries = table.values<T>().data() - static_cast<std::int32_t>(info.lowest);
    std::ranges::transform(source.values<std::int32_t>(), result.mutableValues<T>().begin(),
                           [entries](std::int32_t code) { return entries[code]; });
  });
  return result;
}

CodeFunction requantize(const Coding& input, const Coding& output, double ratio) {
  return [=, multiplier = Multiplier::of(ratio)](std::int32_t code) {
    return output.encode(multiplier(code - input.zero));
  };
}

CodeFunction leakyRelu(const Coding& input, const Coding& output, float slope) {
  return [zero = input.zero, positive = requantize(input, output, input.scale / output.scale),
          negative = requantize(input, output, input.scale * slope / output.scale)](std::int32_t code) {
    return code >= zero ? positive(code) : negative(code);
  };
}

CodeFunction absolute(const Coding& input, const Coding& output) {
  return [=, multiplier = Multiplier::of(input.scale / output.scale)](std::int32_t code) {
    return output.encode(multiplier(std::abs(code - input.zero)));
  };
}

CodeFunction hardSwish(const Coding& input, const Coding& output) {
  if (input.isWide()) refuse("type {} is not supported", nameOf(input.type));
  constexpr int kFractionBits = 7;
  const float fineScale = input.scale / (1 << kFractionBits);
  const Multiplier toOutput = Multiplier::of(fineScale / output.scale);
  const Multiplier toGate = Multiplier::of(fineScale / (3.0F / 32768));
  require(toOutput.exponent <= 0, "the output's scale is too small for the input's");
  return [=](std::int32_t code) {
    using gemmlowp::SaturatingRoundingDoublingHighMul;
    const auto fine = static_cast<std::int16_t>((code - input.zero) * (1 << kFractionBits));
    // The gate maps -3..3 onto all of int16. Its last doubling waits, so as not to saturate early.
    std::int16_t gate = saturated(fine * (std::int64_t{1} << std::max(toGate.exponent - 1, 0)));
    gate = SaturatingRoundingDoublingHighMul(gate, toGate.shortMantissa());
    gate = saturated(toGate.exponent > 0 ? 2 * gate : shiftRight(gate, -toGate.exponent));
    const std::int32_t opening = (gate + 32768) >> 1;
    const std::int32_t product =
        opening * SaturatingRoundingDoublingHighMul(fine, toOutput.shortMantissa()) / 32768;
    return output.encode(shiftRight(product, -toOutput.exponent));
  };
}

CodeFunction inverseRoot(const Coding& input, const Coding& output) {
  if (input.isWide())
    return sampled([=](float x) { return x > 0 ? 1 / std::sqrt(x) : INT16_MAX * output.scale; }, input,
                   output);
  constexpr int kFractionBits = 20;
  Multiplier toOutput = Multiplier::of(1.0 / (std::sqrt(input.scale) * output.scale));
  toOutput.exponent -= kFractionBits;
  return [=](std::int32_t code) {
    if (code <= input.zero) return output.highest;
    Multiplier root = Multiplier::inverseRootOf(code - input.zero);
    root.exponent += kFractionBits;
    return output.encode(toOutput(root(1)));
  };
}

CodeFunction sigmoid(const Coding& input, const Coding& output) {
  if (!input.isWide()) return sampled([](float x) { return 1 / (1 + std::exp(-x)); }, input, output);
  return [position = onSigmoidAxis(input, 0)](std::int32_t code) {
    const std::int64_t x = position(code);
    const std::int64_t value = betweenKnots(std::abs(x), 9, std::int64_t{INT16_MAX} << 10);
    return static_cast<std::int32_t>(((x >= 0 ? value : (1 << 25) - value - 1) + (1 << 9)) >> 10);
  };
}

CodeFunction tanh(const Coding& input, const Coding& output) {
  if (!input.isWide()) return sampled([](float x) { return std::tanh(x); }, input, output);
  // tanh(x) = 2 * sigmoid(2 * x) - 1.
  return [position = onSigmoidAxis(input, 1)](std::int32_t code) {
    const std::int64_t x = position(code);
    const std::int64_t value = betweenKnots(std::abs(x), 8, std::int64_t{UINT16_MAX} << 8) - (1 << 23);
    return static_cast<std::int32_t>(((x >= 0 ? value : -value - 1) + (1 << 7)) >> 8);
  };
}

CodeFunction sampled(const std::function<float(float)>& function, const Coding& input, const Coding& output) {
  if (input.isWide()) return interpolated<float>(function, input.scale, input.zero, output.scale);
  return [=](std::int32_t code) {
    const float real = function(input.scale * static_cast<float>(code - input.zero));
    return output.encode(toInteger(std::round(real * (1 / output.scale))));
  };
}

template <class Real>
CodeFunction interpolated(const std::function<Real(Real)>& function, Real inputScale, std::int32_t inputZero,
                          Real outputScale) {
  constexpr int kPieces = 512;
  const Real first = inputScale * static_cast<Real>(INT16_MIN - inputZero);
  const Real last = inputScale * static_cast<Real>(INT16_MAX - inputZero);
  const Real step = (last - first) / kPieces;
  const Real toCodes = 65536 / (outputScale * INT16_MAX - outputScale * INT16_MIN);
  const auto curve = [&](Real x) { return function(x) * toCodes; };
  std::vector<std::int16_t> knots;
  for (int piece = 0; piece < kPieces; ++piece) {
    // A knot takes on half the error that its piece would have in the middle.
    const Real start = first + static_cast<Real>(piece) * step;
    const Real knot = std::round(curve(start));
    const Real straight = std::round((curve(first + static_cast<Real>(piece + 1) * step) + knot) / 2);
    knots.push_back(
        saturated(toInteger(knot - std::round((straight - std::round(curve(start + step / 2))) / 2))));
  }
  knots.push_back(saturated(toInteger(std::round(curve(last)))));
  return [knots = std::move(knots)](std::int32_t code) {
    const int piece = kPieces / 2 + (code >> 7);
    const auto rise = static_cast<std::int16_t>(knots[piece + 1] - knots[piece]);
    return std::int32_t{static_cast<std::int16_t>(knots[piece] + ((rise * (code & 127) + 64) >> 7))};
  };
}

template CodeFunction interpolated(const std::function<double(double)>&, double, std::int32_t, double);

}  // namespace ql::fixed
