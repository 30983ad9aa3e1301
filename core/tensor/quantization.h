#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "core/tensor/tensor.h"

namespace ql {

/// What becomes of 2.5 and -2.5: 2 and -2; 3 and -3; 3 and -2.
enum class Tie : std::uint8_t { ToEven, AwayFromZero, Up };

/// The codes that a quantizer may give, and how its scales spread over a tensor.
struct Grid {
  DType codeType = DType::Int8;  ///< What holds the codes. A narrow float type rounds to that type.
  double lowest = -128;
  double highest = 127;
  Tie tie = Tie::ToEven;
  int axis = 0;                ///< Matters when there is more than one scale.
  std::int64_t blockSize = 0;  ///< Elements along `axis` that share a scale; 0 for one scale per index.

  /// All codes of `type`.
  static Grid of(DType type);
  /// `bits` from 1 to 32, held in the smallest type that fits.
  static Grid ofBits(int bits, bool isSigned);
  int bits() const;
  /// "int8", "uint4", "int6", "float8_e4m3fn".
  std::string typeName() const;
  bool operator==(const Grid&) const = default;
};

/// real = (code - zeroPoint) * scale.
struct Quantization {
  Grid grid;
  /// One value; or a list along `grid.axis`; or, when blocked, of the tensor's own rank.
  Tensor scale;
  /// Shaped like `scale`, or one value, or absent for zero. May be fractional.
  Tensor zeroPoint;

  bool perTensor() const { return scale.size() == 1; }
  double zeroPointAt(std::int64_t index) const;
  /// The real values of the lowest and highest code under scale number `index`.
  std::pair<double, double> rangeAt(std::int64_t index) const;
  /// The lowest and highest of those over all scales.
  std::pair<double, double> range() const;
};

/// True when both turn the same codes into the same real values.
bool sameRounding(const Quantization& first, const Quantization& second);

}  // namespace ql
