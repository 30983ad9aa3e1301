#include "core/tensor/ggml_encoding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/tensor/narrow_floats.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

constexpr int kValuesOfQ8Block = 32;

/// Gives the scale. Halves round away from zero.
QL_VECTORIZED float roundBlockToBytes(const float* __restrict values, std::int8_t* __restrict codes) {
  float largest = 0;
#pragma omp simd reduction(max : largest)
  for (int i = 0; i < kValuesOfQ8Block; ++i)
    largest = std::abs(values[i]) > largest ? std::abs(values[i]) : largest;
  const float scale = largest / 127;
  const float inverse = scale != 0 ? 1 / scale : 0;
#pragma omp simd
  for (int i = 0; i < kValuesOfQ8Block; ++i) {
    const float exact = values[i] * inverse;
    // The bound also takes NaN, which no integer could.
    const float size = std::abs(exact) < 127 ? std::abs(exact) : 127;
    const auto whole = static_cast<std::int32_t>(size);
    const std::int32_t code = whole + (size - static_cast<float>(whole) >= 0.5F ? 1 : 0);
    codes[i] = static_cast<std::int8_t>(exact < 0 ? -code : code);
  }
  return scale;
}

/// Gives the value as it was stored.
float storeHalf(float value, std::uint8_t* place) {
  const float stored = roundToNarrowFloat(value, DType::Float16);
  const std::uint16_t half = encodeFloat16(stored);
  std::memcpy(place, &half, sizeof half);
  return stored;
}

float inverseOrZero(float value) { return value != 0 ? 1 / value : 0; }

/// Rounds down to a code from 0 to `top`. The bounds also take NaN, which no integer could.
[[gnu::always_inline]] inline int codeBelow(float value, float top) {
  const float above = value > 0 ? value : 0;
  return static_cast<int>(above < top ? above : top);
}

/// With its sign.
float extremeOf(const float* values, int count) {
  return *std::max_element(values, values + count,
                           [](float a, float b) { return std::abs(a) < std::abs(b); });
}

void encodeQ8_0(const float* values, std::uint8_t* block) {
  storeHalf(roundBlockToBytes(values, reinterpret_cast<std::int8_t*>(block + 2)), block);
}

/// Q4_0, Q4_1, Q5_0 and Q5_1.
template <int Bits, bool HasMinimum>
void encodeNibbles(const float* values, std::uint8_t* block) {
  constexpr int kHead = (HasMinimum ? 4 : 2) + (Bits == 5 ? 4 : 0);
  constexpr float kTop = (1 << Bits) - 1;
  constexpr float kMiddle = HasMinimum ? 0 : 1 << (Bits - 1);
  const float lowest = HasMinimum ? *std::min_element(values, values + 32) : 0;
  float scale = 0;
  if constexpr (HasMinimum) {
    scale = (*std::max_element(values, values + 32) - lowest) / kTop;
    storeHalf(lowest, block + 2);
  } else {
    scale = extremeOf(values, 32) / -kMiddle;
  }
  storeHalf(scale, block);
  const float inverse = inverseOrZero(scale);
  std::uint32_t fifths = 0;
  for (int i = 0; i < 32; ++i) {
    const int code = codeBelow((values[i] - lowest) * inverse + (kMiddle + 0.5F), kTop);
    block[kHead + i % 16] |= (code & 15) << (i / 16 * 4);
    fifths |= static_cast<std::uint32_t>(code >> 4) << i;
  }
  if constexpr (Bits == 5) std::memcpy(block + kHead - 4, &fifths, sizeof fifths);
}

/// A value is scale * code - minimum.
struct FittedGrid {
  float scale = 0;
  float minimum = 0;
};

/// A little clipping, or a little room, often suits 32 values better than their exact range does.
constexpr int kGridsTried = 9;

QL_VECTORIZED FittedGrid fitGridWithMinimum(const float* values, float top) {
  constexpr int kCount = 32;
  const float lowest = std::min(*std::min_element(values, values + kCount), 0.0F);
  const float span = *std::max_element(values, values + kCount) - lowest;
  FittedGrid best{span / top, -lowest};
  double mostExplained = 0;
  for (int trial = 0; trial < kGridsTried && span > 0; ++trial) {
    const float inverse = (top - 0.8F + 0.25F * static_cast<float>(trial)) / span;
    float sum = 0;
    float codes = 0;
    float squares = 0;
    float products = 0;
#pragma omp simd reduction(+ : sum, codes, squares, products)
    for (int i = 0; i < kCount; ++i) {
      const auto code = static_cast<float>(codeBelow((values[i] - lowest) * inverse + 0.5F, top));
      sum += values[i];
      codes += code;
      squares += code * code;
      products += code * values[i];
    }
    const double determinant = double{kCount} * squares - double{codes} * codes;
    if (!(determinant > 0)) continue;
    // Least squares, with an offset that the format holds only below zero.
    const double offset = std::min((double{squares} * sum - double{codes} * products) / determinant, 0.0);
    const double scale = (products - offset * codes) / squares;
    if (const double explained = scale * products + offset * sum; explained > mostExplained) {
      mostExplained = explained;
      best = {static_cast<float>(scale), static_cast<float>(-offset)};
    }
  }
  return best;
}

/// Q4_K and Q5_K.
template <int Bits>
void encodeScaledNibbles(const float* values, std::uint8_t* block) {
  constexpr int kHead = Bits == 5 ? 48 : 16;
  constexpr float kTop = (1 << Bits) - 1;
  std::array<FittedGrid, 8> grids;
  for (std::ptrdiff_t part = 0; part < 8; ++part) grids[part] = fitGridWithMinimum(values + 32 * part, kTop);
  const float scaleStep = storeHalf(std::ranges::max(grids, {}, &FittedGrid::scale).scale / 63, block);
  const float minimumStep =
      storeHalf(std::ranges::max(grids, {}, &FittedGrid::minimum).minimum / 63, block + 2);
  std::uint8_t* six = block + 4;
  for (int part = 0; part < 8; ++part, values += 32) {
    const int times = codeBelow(grids[part].scale * inverseOrZero(scaleStep) + 0.5F, 63);
    const int less = codeBelow(grids[part].minimum * inverseOrZero(minimumStep) + 0.5F, 63);
    if (part < 4) {
      six[part] = times;
      six[part + 4] = less;
    } else {
      six[part + 4] = (times & 15) | (less & 15) << 4;
      six[part - 4] |= times >> 4 << 6;
      six[part] |= less >> 4 << 6;
    }
    const float inverse = inverseOrZero(scaleStep * static_cast<float>(times));
    for (int i = 0; i < 32; ++i) {
      const int code = codeBelow((values[i] + minimumStep * static_cast<float>(less)) * inverse + 0.5F, kTop);
      block[kHead + part / 2 * 32 + i] |= (code & 15) << (part % 2 * 4);
      if constexpr (Bits == 5) block[16 + i] |= code >> 4 << part;
    }
  }
}

/// Of 16 values, for codes from -32 to 31.
QL_VECTORIZED float fitScaleOfSixBits(const float* values) {
  const float extreme = extremeOf(values, 16);
  float best = 0;
  float mostExplained = 0;
  for (int trial = 0; trial < kGridsTried && extreme != 0; ++trial) {
    const float inverse = -(30.8F + 0.25F * static_cast<float>(trial)) / extreme;
    float squares = 0;
    float products = 0;
#pragma omp simd reduction(+ : squares, products)
    for (int i = 0; i < 16; ++i) {
      const auto code = static_cast<float>(codeBelow(values[i] * inverse + 32.5F, 63) - 32);
      squares += code * code;
      products += code * values[i];
    }
    if (const float explained = products / squares * products; explained > mostExplained) {
      mostExplained = explained;
      best = products / squares;
    }
  }
  return best;
}

void encodeQ6_K(const float* values, std::uint8_t* block) {
  std::array<float, 16> scales{};
  for (std::ptrdiff_t part = 0; part < 16; ++part) scales[part] = fitScaleOfSixBits(values + 16 * part);
  const float step = storeHalf(extremeOf(scales.data(), 16) / -128, block + 208);
  for (int part = 0; part < 16; ++part, values += 16) {
    const int times = codeBelow(scales[part] * inverseOrZero(step) + 128.5F, 255) - 128;
    block[192 + part] = static_cast<std::uint8_t>(times);
    const float inverse = inverseOrZero(step * static_cast<float>(times));
    for (int i = 0; i < 16; ++i) {
      const int code = codeBelow(values[i] * inverse + 32.5F, 63);
      block[part / 8 * 64 + part % 4 * 16 + i] |= (code & 15) << (part % 8 / 4 * 4);
      block[128 + part / 8 * 32 + part % 2 * 16 + i] |= code >> 4 << (part % 8 / 2 * 2);
    }
  }
}

/// Each fills one block, which starts as zeros.
constexpr auto kBlockEncoders =
    std::to_array<std::pair<std::string_view, void (*)(const float*, std::uint8_t*)>>({
        {"Q4_0", encodeNibbles<4, false>},
        {"Q4_K", encodeScaledNibbles<4>},
        {"Q4_1", encodeNibbles<4, true>},
        {"Q5_0", encodeNibbles<5, false>},
        {"Q5_K", encodeScaledNibbles<5>},
        {"Q5_1", encodeNibbles<5, true>},
        {"Q6_K", encodeQ6_K},
        {"Q8_0", encodeQ8_0},
    });

}  // namespace

std::vector<const GgmlType*> writableGgmlTypes() {
  std::vector<const GgmlType*> types;
  types.reserve(kBlockEncoders.size());
  for (const auto& [name, encode] : kBlockEncoders) types.push_back(ggmlTypeNamed(name));
  return types;
}

void encodeBlocks(const GgmlType& type, std::span<const float> values, std::uint8_t* blocks) {
  const auto encoder =
      std::ranges::find(kBlockEncoders, type.name, [](const auto& entry) { return entry.first; });
  if (encoder == kBlockEncoders.end()) refuse("weights of type {} cannot be written", type.name);
  std::fill_n(blocks, type.bytesOf(std::ssize(values)), 0);
  for (std::size_t start = 0; start < values.size(); start += type.blockValues, blocks += type.blockBytes)
    encoder->second(&values[start], blocks);
}

Tensor roundedAs(const GgmlType& type, const Tensor& packed) {
  return withRowsChanged(packed, [&type](std::int64_t /*row*/, std::span<float> values) {
    std::vector<std::uint8_t> blocks(type.bytesOf(std::ssize(values)));
    encodeBlocks(type, values, blocks.data());
    type.decode(blocks.data(), std::ssize(values) / type.blockValues, values.data());
  });
}

}  // namespace ql
