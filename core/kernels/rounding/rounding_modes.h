#pragma once

#include <cstdint>

#include "core/tensor/quantization.h"

/// Ways to round that vendors' operators and devices have, besides a Grid's three.
namespace ql {

enum class RoundingMode : std::uint8_t {
  TiesToEven,
  TiesAway,
  TiesUp,
  TiesTowardZero,
  Down,
  Up,
  TowardZero,
  AwayFromZero,
};

float roundAs(RoundingMode mode, float value);
/// The nearest that a Grid can say.
Tie tieOf(RoundingMode mode);

/// A float of few bits, with subnormals.
struct SmallFloat {
  int mantissaBits = 3;
  int lowestExponent = -6;  ///< Of a normal number.
  float largest = 448;

  /// Not limited to `largest`.
  float rounded(float value, RoundingMode mode = RoundingMode::TiesToEven) const;
  /// Of the narrowest float type that has as many mantissa bits and as wide a range.
  Grid grid() const;
};

}  // namespace ql
