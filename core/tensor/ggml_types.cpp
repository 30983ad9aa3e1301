#include "core/tensor/ggml_types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/base/simd.h"

// Each product is taken in the order that ggml takes it, so that the values are the same to the last bit.
namespace ql {
namespace {

using Byte = std::uint8_t;

template <class T>
[[gnu::always_inline]] inline T load(const Byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Without branches, so that a loop of these vectorizes.
[[gnu::always_inline]] inline float halfAt(const Byte* bytes) {
  const std::uint32_t half = load<std::uint16_t>(bytes);
  const std::uint32_t magnitude = half & 0x7FFF;
  const std::uint32_t rebased = (magnitude << 13) + (magnitude >= 0x7C00 ? 224U << 23 : 112U << 23);
  const float subnormal = static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F;
  const std::uint32_t bits = magnitude < 0x400 ? std::bit_cast<std::uint32_t>(subnormal) : rebased;
  return std::bit_cast<float>(bits | (half & 0x8000) << 16);
}

void decodeF32(const Byte* in, std::int64_t count, float* out) {
  std::memcpy(out, in, count * sizeof(float));
}

QL_VECTORIZED void decodeF16(const Byte* __restrict in, std::int64_t count, float* __restrict out) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = halfAt(in + 2 * i);
}

QL_VECTORIZED void decodeBF16(const Byte* __restrict in, std::int64_t count, float* __restrict out) {
  for (std::int64_t i = 0; i < count; ++i)
    out[i] = std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(in + 2 * i)} << 16);
}

QL_VECTORIZED void decodeQ8_0(const Byte* __restrict in, std::int64_t count, float* __restrict out) {
  for (; count > 0; --count, in += 34, out += 32) {
    const float scale = halfAt(in);
#pragma omp simd
    for (int i = 0; i < 32; ++i) out[i] = scale * static_cast<float>(static_cast<std::int8_t>(in[2 + i]));
  }
}

/// Q4_0, Q4_1, Q5_0 and Q5_1. A byte holds values i and i + 16.
template <int Bits, bool HasMinimum>
[[gnu::always_inline]] inline void decodeNibbles(const Byte* __restrict in, std::int64_t count,
                                                 float* __restrict out) {
  constexpr int kHead = (HasMinimum ? 4 : 2) + (Bits == 5 ? 4 : 0);
  for (; count > 0; --count, in += kHead + 16, out += 32) {
    const float scale = halfAt(in);
    const float minimum = HasMinimum ? halfAt(in + 2) : 0;
    const std::uint32_t fifth = Bits == 5 ? load<std::uint32_t>(in + kHead - 4) : 0;
    const auto real = [&](std::uint32_t nibble, int place) {
      const auto code = static_cast<std::int32_t>(nibble | (fifth >> place & 1) << 4);
      return HasMinimum ? scale * static_cast<float>(code) + minimum
                        : scale * static_cast<float>(code - (1 << (Bits - 1)));
    };
#pragma omp simd
    for (int i = 0; i < 16; ++i) {
      out[i] = real(in[kHead + i] & 15, i);
      out[i + 16] = real(in[kHead + i] >> 4, i + 16);
    }
  }
}
QL_VECTORIZED void decodeQ4_0(const Byte* in, std::int64_t n, float* out) {
  decodeNibbles<4, false>(in, n, out);
}
QL_VECTORIZED void decodeQ4_1(const Byte* in, std::int64_t n, float* out) {
  decodeNibbles<4, true>(in, n, out);
}
QL_VECTORIZED void decodeQ5_0(const Byte* in, std::int64_t n, float* out) {
  decodeNibbles<5, false>(in, n, out);
}
QL_VECTORIZED void decodeQ5_1(const Byte* in, std::int64_t n, float* out) {
  decodeNibbles<5, true>(in, n, out);
}

QL_VECTORIZED void decodeQ2_K(const Byte* __restrict in, std::int64_t count, float* __restrict out) {
  for (; count > 0; --count, in += 84) {
    for (int part = 0; part < 16; ++part, out += 16) {
      const float scale = halfAt(in + 80) * static_cast<float>(in[part] & 15);
      const float minimum = halfAt(in + 82) * static_cast<float>(in[part] >> 4);
      const Byte* pairs = in + 16 + part / 8 * 32 + part % 2 * 16;
      const int shift = part % 8 / 2 * 2;
#pragma omp simd
      for (int i = 0; i < 16; ++i) out[i] = scale * static_cast<float>(pairs[i] >> shift & 3) - minimum;
    }
  }
}

QL_VECTORIZED void decodeQ3_K(const Byte* __restrict in, std::int64_t count, float* __restrict out) {
  for (; count > 0; --count, in += 110) {
    for (int part = 0; part < 16; ++part, out += 16) {
      const int low = in[96 + part % 8] >> (part / 8 * 4) & 15;
      const int high = in[104 + part % 4] >> (part / 4 * 2) & 3;
      const float scale = halfAt(in + 108) * static_cast<float>((low | high << 4) - 32);
      const Byte* thirds = in + part % 2 * 16;
      const Byte* pairs = in + 32 + part / 8 * 32 + part % 2 * 16;
      const int shift = part % 8 / 2 * 2;
#pragma omp simd
      for (int i = 0; i < 16; ++i)
        out[i] =
            scale * static_cast<float>(((pairs[i] >> shift & 3) | (thirds[i] >> (part / 2) & 1) << 2) - 4);
    }
  }
}

/// Q4_K and Q5_K. Twelve bytes hold eight scales and eight minima of six bits.
template <int Bits>
[[gnu::always_inline]] inline void decodeScaledNibbles(const Byte* __restrict in, std::int64_t count,
                                                       float* __restrict out) {
  constexpr int kHead = Bits == 5 ? 48 : 16;
  for (; count > 0; --count, in += kHead + 128) {
    const Byte* six = in + 4;
    for (int part = 0; part < 8; ++part, out += 32) {
      const int times = part < 4 ? six[part] & 63 : (six[part + 4] & 15) | six[part - 4] >> 6 << 4;
      const int less = part < 4 ? six[part + 4] & 63 : six[part + 4] >> 4 | six[part] >> 6 << 4;
      const float scale = halfAt(in) * static_cast<float>(times);
      const float minimum = halfAt(in + 2) * static_cast<float>(less);
      const Byte* nibbles = in + kHead + part / 2 * 32;
#pragma omp simd
      for (int i = 0; i < 32; ++i) {
        const int fifth = Bits == 5 ? in[16 + i] >> part & 1 : 0;
        out[i] = scale * static_cast<float>((nibbles[i] >> (part % 2 * 4) & 15) | fifth << 4) - minimum;
      }
    }
  }
}
QL_VECTORIZED void decodeQ4_K(const Byte* in, std::int64_t n, float* out) {
  decodeScaledNibbles<4>(in, n, out);
}
QL_VECTORIZED void decodeQ5_K(const Byte* in, std::int64_t n, float* out) {
  decodeScaledNibbles<5>(in, n, out);
}

QL_VECTORIZED void decodeQ6_K(const Byte* __restrict in, std::int64_t count, float* __restrict out) {
  for (; count > 0; --count, in += 210) {
    for (int part = 0; part < 16; ++part, out += 16) {
      const float scale = halfAt(in + 208) * static_cast<float>(static_cast<std::int8_t>(in[192 + part]));
      const Byte* nibbles = in + part / 8 * 64 + part % 4 * 16;
      const Byte* pairs = in + 128 + part / 8 * 32 + part % 2 * 16;
      const int nibbleShift = part % 8 / 4 * 4;
      const int pairShift = part % 8 / 2 * 2;
#pragma omp simd
      for (int i = 0; i < 16; ++i) {
        const int code = (nibbles[i] >> nibbleShift & 15) | (pairs[i] >> pairShift & 3) << 4;
        out[i] = scale * static_cast<float>(code - 32);
      }
    }
  }
}

using Levels = std::array<float, 16>;
constexpr Levels kUnevenLevels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/// Twice the values of float4, so their scales are halved.
constexpr Levels kFloat4Levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

void lookUpNibbles(const Byte* nibbles, int bytes, const Levels& levels, float scale, float* out) {
  for (int i = 0; i < bytes; ++i) {
    out[i] = scale * levels[nibbles[i] & 15];
    out[i + bytes] = scale * levels[nibbles[i] >> 4];
  }
}

void decodeIQ4_NL(const Byte* in, std::int64_t count, float* out) {
  for (; count > 0; --count, in += 18, out += 32) lookUpNibbles(in + 2, 16, kUnevenLevels, halfAt(in), out);
}

void decodeIQ4_XS(const Byte* in, std::int64_t count, float* out) {
  for (; count > 0; --count, in += 136) {
    for (int part = 0; part < 8; ++part, out += 32) {
      const int low = in[4 + part / 2] >> (part % 2 * 4) & 15;
      const int high = load<std::uint16_t>(in + 2) >> (2 * part) & 3;
      const float scale = halfAt(in) * static_cast<float>((low | high << 4) - 32);
      lookUpNibbles(in + 8 + 16 * part, 16, kUnevenLevels, scale, out);
    }
  }
}

void decodeMXFP4(const Byte* in, std::int64_t count, float* out) {
  for (; count > 0; --count, in += 17, out += 32)
    lookUpNibbles(in + 1, 16, kFloat4Levels, std::ldexp(1.0F, in[0] - 128), out);
}

/// Four scales in an unsigned float8, of which ggml reads the NaN as zero.
void decodeNVFP4(const Byte* in, std::int64_t count, float* out) {
  for (; count > 0; --count, in += 36) {
    for (int part = 0; part < 4; ++part, out += 16) {
      const int exponent = in[part] >> 3 & 15;
      const auto mantissa = static_cast<float>((in[part] & 7) + (exponent > 0 ? 8 : 0));
      const float scale = in[part] == 0x7F ? 0 : std::ldexp(mantissa, std::max(exponent, 1) - 11);
      lookUpNibbles(in + 4 + 8 * part, 8, kFloat4Levels, scale, out);
    }
  }
}

constexpr auto kGgmlTypes = std::to_array<GgmlType>({
    {0, "F32", 1, 4, 32, decodeF32},
    {1, "F16", 1, 2, 16, decodeF16, DType::Float16},
    {2, "Q4_0", 32, 18, 4, decodeQ4_0},
    {3, "Q4_1", 32, 20, 4, decodeQ4_1},
    {6, "Q5_0", 32, 22, 5, decodeQ5_0},
    {7, "Q5_1", 32, 24, 5, decodeQ5_1},
    {8, "Q8_0", 32, 34, 8, decodeQ8_0},
    {10, "Q2_K", 256, 84, 2, decodeQ2_K},
    {11, "Q3_K", 256, 110, 3, decodeQ3_K},
    {12, "Q4_K", 256, 144, 4, decodeQ4_K},
    {13, "Q5_K", 256, 176, 5, decodeQ5_K},
    {14, "Q6_K", 256, 210, 6, decodeQ6_K},
    {15, "Q8_K", 256, 292, 8},
    {16, "IQ2_XXS", 256, 66, 2},
    {17, "IQ2_XS", 256, 74, 2},
    {18, "IQ3_XXS", 256, 98, 3},
    {19, "IQ1_S", 256, 50, 1},
    {20, "IQ4_NL", 32, 18, 4, decodeIQ4_NL},
    {21, "IQ3_S", 256, 110, 3},
    {22, "IQ2_S", 256, 82, 2},
    {23, "IQ4_XS", 256, 136, 4, decodeIQ4_XS},
    {24, "I8", 1, 1, 8},
    {25, "I16", 1, 2, 16},
    {26, "I32", 1, 4, 32},
    {27, "I64", 1, 8, 64},
    {28, "F64", 1, 8, 64},
    {29, "IQ1_M", 256, 56, 1},
    {30, "BF16", 1, 2, 16, decodeBF16, DType::BFloat16},
    {34, "TQ1_0", 256, 54, 2},
    {35, "TQ2_0", 256, 66, 2},
    {39, "MXFP4", 32, 17, 4, decodeMXFP4},
    {40, "NVFP4", 64, 36, 4, decodeNVFP4},
    {41, "Q1_0", 128, 18, 1},
});

}  // namespace

const GgmlType* ggmlTypeOf(std::uint32_t id) {
  const auto found = std::ranges::find(kGgmlTypes, id, &GgmlType::id);
  return found == kGgmlTypes.end() ? nullptr : &*found;
}

const GgmlType* ggmlTypeNamed(std::string_view name) {
  const auto found = std::ranges::find(kGgmlTypes, name, &GgmlType::name);
  return found == kGgmlTypes.end() ? nullptr : &*found;
}

}  // namespace ql
