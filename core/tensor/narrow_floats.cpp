#include "core/tensor/narrow_floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/base/simd.h"

namespace ql {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Which bit patterns are not ordinary numbers.
enum class Specials { Ieee, AllOnesIsNan, NegativeZeroIsNan, None };

struct Layout {
  int exponentBits;
  int mantissaBits;
  int bias;
  Specials specials;
};

Layout layoutOf(DType type) {
  // clang-format off
  switch (type) {
    case DType::Float16: return {5, 10, 15, Specials::Ieee};
    case DType::BFloat16: return {8, 7, 127, Specials::Ieee};
    case DType::Float8E4M3FN: return {4, 3, 7, Specials::AllOnesIsNan};
    case DType::Float8E4M3FNUZ: return {4, 3, 8, Specials::NegativeZeroIsNan};
    case DType::Float8E5M2: return {5, 2, 15, Specials::Ieee};
    case DType::Float8E5M2FNUZ: return {5, 2, 16, Specials::NegativeZeroIsNan};
    case DType::Float8E8M0: return {8, 0, 128, Specials::AllOnesIsNan};
    default: return {2, 1, 1, Specials::None};
  }
  // clang-format on
}

/// Adding and taking away a power of two whose last place is float16's step does the rounding.
QL_VECTORIZED void roundToFloat16(std::span<float> values) {
  for (float& value : values) {
    const float magnitude = std::abs(value);
    const std::uint32_t exponent = std::clamp(std::bit_cast<std::uint32_t>(magnitude) >> 23, 113U, 143U);
    const auto shifter = std::bit_cast<float>((exponent + 13) << 23);
    const float rounded = (magnitude + shifter) - shifter;
    value = std::copysign(rounded > 65504 ? kInfinity : rounded, value);
  }
}

}  // namespace

float roundToNarrowFloat(double value, DType type, bool saturate) {
  const Layout layout = layoutOf(type);
  if (std::isnan(value)) return layout.specials == Specials::None ? 0 : kNan;
  double rounded = std::abs(value);
  if (std::isfinite(value) && value != 0) {
    const int step = std::max(std::ilogb(value), 1 - layout.bias) - layout.mantissaBits;
    rounded = std::ldexp(std::nearbyint(std::ldexp(rounded, -step)), step);
  }
  if (rounded > infoOf(type).highest) {
    if (saturate || layout.specials == Specials::None) {
      rounded = infoOf(type).highest;
    } else {
      rounded = layout.specials == Specials::Ieee ? kInfinity : kNan;
    }
  }
  if (rounded == 0 && layout.specials == Specials::NegativeZeroIsNan) return 0;
  return static_cast<float>(std::copysign(rounded, value));
}

void roundToNarrowFloat(std::span<float> values, DType type) {
  if (type == DType::Float16) {
    roundToFloat16(values);
  } else {
    for (float& value : values) value = roundToNarrowFloat(value, type);
  }
}

float decodeNarrowFloat(std::uint32_t bits, DType type) {
  if (type == DType::Float8E8M0) return bits == 255 ? kNan : std::ldexp(1.0F, static_cast<int>(bits) - 127);
  const auto [exponentBits, mantissaBits, bias, specials] = layoutOf(type);
  const std::uint32_t signBit = 1U << (exponentBits + mantissaBits);
  const float sign = (bits & signBit) != 0 ? -1 : 1;
  const std::uint32_t magnitude = bits & (signBit - 1);
  const auto exponent = static_cast<int>(magnitude >> mantissaBits);
  const std::uint32_t mantissa = magnitude & ((1U << mantissaBits) - 1);
  if (specials == Specials::Ieee && exponent == (1 << exponentBits) - 1)
    return mantissa == 0 ? sign * kInfinity : kNan;
  if (specials == Specials::AllOnesIsNan && magnitude == signBit - 1) return kNan;
  if (specials == Specials::NegativeZeroIsNan && bits == signBit) return kNan;
  const std::uint32_t significand = exponent == 0 ? mantissa : mantissa | (1U << mantissaBits);
  return sign * std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissaBits);
}

std::uint16_t encodeFloat16(float value) {
  const std::uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return 0x7E00;
  if (std::isinf(value)) return sign | 0x7C00;
  const int exponent = value == 0 ? -14 : std::max(std::ilogb(value), -14);
  const auto significand = static_cast<int>(std::ldexp(std::abs(value), 10 - exponent));
  return sign | static_cast<std::uint16_t>(((exponent + 14) << 10) + significand);
}

}  // namespace ql
