#pragma once

#include <algorithm>

#include "core/tensor/tensor.h"

/// Integer-only arithmetic on quantized tensors. The fixed_point kernels round where TensorFlow
/// 2.19's reference kernels do, and keep a factor in float where those do: the last bit depends on it.
namespace ql::fixed {

/// What the codes of one tensor stand for, and which of them a result may take.
struct Coding {
  DType type = DType::Int8;
  float scale = 1;
  std::int32_t zero = 0;
  std::int32_t lowest = -128;
  std::int32_t highest = 127;

  static Coding of(DType type, float scale, std::int32_t zero);
  /// Leaves the codes of real values from `low` to `high`; either may be infinite.
  Coding clampedTo(float low, float high) const;
  bool isWide() const { return type == DType::Int16; }
  std::int32_t clamp(std::int64_t code) const {
    return static_cast<std::int32_t>(std::min<std::int64_t>(highest, std::max<std::int64_t>(lowest, code)));
  }
  /// The code that lies `steps` from the zero point.
  std::int32_t encode(std::int64_t steps) const { return clamp(steps + zero); }
};

/// x * 2^exponent, wrapping as int32 does. The exponent is 0 to 31.
inline std::int32_t shiftLeft(std::int32_t x, int exponent) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(x) << exponent);
}

/// x / 2^exponent, with ties away from zero. The exponent is 0 to 62.
inline std::int32_t shiftRight(std::int32_t x, int exponent) {
  const std::int64_t half = (std::int64_t{1} << exponent) >> 1;
  return static_cast<std::int32_t>((x + half - static_cast<int>(x < 0 && exponent > 0)) >> exponent);
}

/// a * b / 2^31, with ties up.
inline std::int32_t multiplyHigh(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>((std::int64_t{a} * b + (1 << 30)) >> 31);
}

/// A real factor as mantissa * 2^(exponent - 31).
struct Multiplier {
  std::int32_t mantissa = 0;
  int exponent = 0;

  /// Throws unless the factor is finite. It saturates at 2^30.
  static Multiplier of(double factor);
  /// 1 / x for a positive x, by Newton's method.
  static Multiplier reciprocalOf(std::int32_t x);
  /// 1 / sqrt(x), likewise. Anything below 1 counts as 1.
  static Multiplier inverseRootOf(std::int32_t x);

  /// Rounds twice: after the product, and after the shift.
  std::int32_t operator()(std::int32_t x) const {
    return shiftRight(multiplyHigh(shiftLeft(x, std::clamp(exponent, 0, 31)), mantissa),
                      std::clamp(-exponent, 0, 62));
  }
  std::int16_t shortMantissa() const {
    return static_cast<std::int16_t>(
        std::min<std::int64_t>((std::int64_t{mantissa} + (1 << 15)) >> 16, INT16_MAX));
  }
  /// For 64-bit sums: keeps 16 bits of the mantissa, and rounds once.
  std::int32_t wide(std::int64_t x) const {
    const int shift = std::clamp(15 - exponent, 1, 62);
    const std::uint64_t product =
        static_cast<std::uint64_t>(x) * shortMantissa() + (std::uint64_t{1} << (shift - 1));
    return static_cast<std::int32_t>(static_cast<std::int64_t>(product) >> shift);
  }
};

/// How the sums of a convolution or a matrix product become codes.
struct Rescaling {
  std::vector<Multiplier> multipliers;  ///< One, or one for each index of the last axis.
  bool wideSums = false;
  Coding output;
};
/// `sums` are int64. `bias` is a list of integers along the last axis, or absent.
Tensor rescale(const Tensor& sums, const Tensor& bias, const Rescaling& rescaling);

}  // namespace ql::fixed
