#include "core/kernels/rounding/rounding_modes.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ql {

float roundAs(RoundingMode mode, float value) {
  const bool isTie = value - std::floor(value) == 0.5F;
  // clang-format off
  switch (mode) {
    case RoundingMode::TiesToEven: return std::rint(value);
    case RoundingMode::TiesAway: return std::round(value);
    case RoundingMode::TiesUp: return isTie ? std::ceil(value) : std::round(value);
    case RoundingMode::TiesTowardZero: return isTie ? std::trunc(value) : std::round(value);
    case RoundingMode::Down: return std::floor(value);
    case RoundingMode::Up: return std::ceil(value);
    case RoundingMode::TowardZero: return std::trunc(value);
    default: return std::copysign(std::ceil(std::abs(value)), value);
  }
  // clang-format on
}

Tie tieOf(RoundingMode mode) {
  if (mode == RoundingMode::TiesAway || mode == RoundingMode::AwayFromZero) return Tie::AwayFromZero;
  return mode == RoundingMode::TiesUp || mode == RoundingMode::Up ? Tie::Up : Tie::ToEven;
}

float SmallFloat::rounded(float value, RoundingMode mode) const {
  if (!std::isfinite(value) || value == 0) return value;
  const int step = std::max(std::ilogb(value), lowestExponent) - mantissaBits;
  return std::ldexp(roundAs(mode, std::ldexp(value, -step)), step);
}

Grid SmallFloat::grid() const {
  using enum DType;
  constexpr std::array<std::pair<DType, int>, 5> kMantissaBits{
      {{Float4E2M1, 1}, {Float8E4M3FN, 3}, {Float8E5M2, 2}, {Float16, 10}, {BFloat16, 7}}};
  const auto* fitting = std::ranges::find_if(kMantissaBits, [&](const auto& row) {
    return mantissaBits <= row.second && largest <= infoOf(row.first).highest;
  });
  return {.codeType = fitting != kMantissaBits.end() ? fitting->first : BFloat16,
          .lowest = -largest,
          .highest = largest};
}

}  // namespace ql
