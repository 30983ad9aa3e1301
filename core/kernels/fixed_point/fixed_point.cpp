#include "core/kernels/fixed_point/fixed_point.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <bit>
#include <cmath>

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/tensor/convert.h"

namespace ql::fixed {
namespace {

/// Multipliers, spread out so that a loop over the channels vectorizes.
struct Channels {
  std::vector<std::int32_t> bias;
  std::vector<std::int32_t> mantissas;
  std::vector<std::int32_t> leftShifts;
  std::vector<std::int32_t> rightShifts;
};

QL_VECTORIZED void rescaleRows(const std::int64_t* sums, std::int32_t* codes, std::int64_t rows,
                               const Channels& channels, const Coding output) {
  const std::int64_t count = std::ssize(channels.bias);
  const std::int32_t* bias = channels.bias.data();
  const std::int32_t* mantissas = channels.mantissas.data();
  const std::int32_t* left = channels.leftShifts.data();
  const std::int32_t* right = channels.rightShifts.data();
  for (std::int64_t row = 0; row < rows; ++row, sums += count, codes += count) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int32_t product =
          multiplyHigh(shiftLeft(static_cast<std::int32_t>(sums[i] + bias[i]), left[i]), mantissas[i]);
      // shiftRight() in 32-bit lanes.
      const auto mask = static_cast<std::int32_t>((1U << right[i]) - 1);
      const std::int32_t steps =
          (product >> right[i]) +
          static_cast<int>((product & mask) > (mask >> 1) + static_cast<int>(product < 0));
      codes[i] =
          std::min(output.highest - output.zero, std::max(output.lowest - output.zero, steps)) + output.zero;
    }
  }
}

}  // namespace

Coding Coding::of(DType type, float scale, std::int32_t zero) {
  const DTypeInfo& info = infoOf(type);
  require(std::isfinite(scale) && scale > 0, "a scale of {} is not a positive number", scale);
  require(zero >= info.lowest && zero <= info.highest, "a zero point of {} lies outside {}", zero, info.name);
  return {type, scale, zero, static_cast<std::int32_t>(info.lowest), static_cast<std::int32_t>(info.highest)};
}

Coding Coding::clampedTo(float low, float high) const {
  const auto codeOf = [&](float real) {
    return encode(std::llround(std::clamp(real / scale, -0x1p30F, 0x1p30F)));
  };
  return {type, scale, zero, codeOf(low), codeOf(high)};
}

Multiplier Multiplier::of(double factor) {
  require(std::isfinite(factor), "the scales give a factor of {}, which fixed-point arithmetic cannot apply",
          factor);
  // The runtime runs such a model: a huge constant's range gives these factors, and sums of zero.
  if (std::abs(factor) >= 0x1p30) return {factor > 0 ? INT32_MAX : -INT32_MAX, 30};
  int exponent = 0;
  std::int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (mantissa > INT32_MAX) {
    mantissa /= 2;
    ++exponent;
  }
  return exponent < -31 ? Multiplier{} : Multiplier{static_cast<std::int32_t>(mantissa), exponent};
}

Multiplier Multiplier::reciprocalOf(std::int32_t x) {
  const int zeros = std::countl_zero(static_cast<std::uint32_t>(std::max(x, 1)));
  const auto fraction = gemmlowp::FixedPoint<std::int32_t, 0>::FromRaw(shiftLeft(x, zeros) & INT32_MAX);
  return {gemmlowp::one_over_one_plus_x_for_x_in_0_1(fraction).raw(), zeros - 31};
}

Multiplier Multiplier::inverseRootOf(std::int32_t x) {
  if (x <= 1) return {INT32_MAX, 0};
  // Powers of four bring x between 2^27 and 2^29.
  int exponent = -11;
  for (; x >= 1 << 29; x /= 4) --exponent;
  for (; x < 1 << 27; x *= 4) ++exponent;
  using Number = gemmlowp::FixedPoint<std::int32_t, 3>;
  const Number half = gemmlowp::SaturatingRoundingMultiplyByPOT<-1>(Number::FromRaw(x >> 1));
  const Number threeHalves = Number::FromRaw(3 << 27);
  Number root = Number::One();
  constexpr int kIterations = 5;
  for (int iteration = 0; iteration < kIterations; ++iteration)
    root = gemmlowp::Rescale<3>(threeHalves * root - half * gemmlowp::Rescale<3>(root * root * root));
  const std::int32_t mantissa = multiplyHigh(root.raw(), of(std::sqrt(0.5)).mantissa);
  return exponent > 0 ? Multiplier{shiftLeft(mantissa, exponent), 0} : Multiplier{mantissa, exponent};
}

Tensor rescale(const Tensor& sums, const Tensor& bias, const Rescaling& rescaling) {
  if (sums.size() == 0) return {rescaling.output.type, sums.shape()};
  const std::int64_t count = sums.dim(-1);
  const std::int64_t scales = std::ssize(rescaling.multipliers);
  require(!bias || bias.size() == count, "a bias of {} values does not fit {} channels", bias.size(), count);
  require(scales == 1 || scales == count, "{} scales do not fit {} channels", scales, count);
  const Ints offsets = bias ? bias.toInts() : Ints(count);
  const auto multiplierAt = [&](std::int64_t channel) {
    return rescaling.multipliers[scales == 1 ? 0 : channel];
  };
  Tensor result(DType::Int32, sums.shape());
  const std::int64_t* in = sums.values<std::int64_t>().data();
  std::int32_t* codes = result.mutableValues<std::int32_t>().data();
  if (rescaling.wideSums) {
    for (std::int64_t start = 0; start < sums.size(); start += count) {
      for (std::int64_t i = 0; i < count; ++i) {
        const auto sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(in[start + i]) + offsets[i]);
        codes[start + i] = rescaling.output.encode(multiplierAt(i).wide(sum));
      }
    }
  } else {
    Channels channels{.bias{offsets.begin(), offsets.end()}};
    for (std::int64_t i = 0; i < count; ++i) {
      channels.mantissas.push_back(multiplierAt(i).mantissa);
      channels.leftShifts.push_back(std::max(multiplierAt(i).exponent, 0));
      channels.rightShifts.push_back(std::max(-multiplierAt(i).exponent, 0));
    }
    rescaleRows(in, codes, sums.size() / count, channels, rescaling.output);
  }
  return cast(result, rescaling.output.type);
}

}  // namespace ql::fixed
