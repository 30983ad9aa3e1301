#include "core/kernels/arithmetic/exponential.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/base/crew.h"
#include "core/base/simd.h"

namespace ql {
namespace {

/// The coefficients are in rising order.
template <class... Rest>
[[gnu::always_inline]] inline float polynomial(float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

[[gnu::always_inline]] inline float powerOfTwo(std::uint32_t exponent) {
  return std::bit_cast<float>((exponent + 127) << 23);
}

/// e^x = 2^n × e^r, with |r| at most ln(2) / 2.
[[gnu::always_inline]] inline float expOf(float x) {
  constexpr float kVanishes = -104;
  constexpr float kOverflows = 89;
  constexpr float kRounder = 0x1.8p23F;   // Adding it leaves the nearest integer in the low bits.
  constexpr float kLn2Head = 0x1.63p-1F;  // Short enough for its product with n to be exact.
  constexpr auto kLn2Tail = static_cast<float>(std::numbers::ln2 - kLn2Head);
  // A masked score is kept from underflowing, which is slow.
  float held = x < kVanishes ? 0 : x;
  held = held > kOverflows ? kOverflows : held;
  const float shifted = held * std::numbers::log2e_v<float> + kRounder;
  const float n = shifted - kRounder;
  const float r = held - n * kLn2Head - n * kLn2Tail;
  const float series =
      polynomial(r, 1, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  // In two factors, since 2^n alone may not be a normal number.
  const std::uint32_t whole = std::bit_cast<std::uint32_t>(shifted) - std::bit_cast<std::uint32_t>(kRounder);
  const auto half = static_cast<std::uint32_t>(static_cast<std::int32_t>(whole) >> 1);
  const float result = series * powerOfTwo(half) * powerOfTwo(whole - half);
  return x < kVanishes ? 0 : result;
}

/// Taylor's series near zero, and formula 7.1.26 of Abramowitz and Stegun beyond.
[[gnu::always_inline]] inline float erfOf(float x) {
  constexpr float kSeriesEnd = 1;
  constexpr float kSaturated = 4;
  float size = std::abs(x);
  size = size > kSaturated ? kSaturated : size;
  const float square = size * size;
  const float near = size * 2 * std::numbers::inv_sqrtpi_v<float> *
                     polynomial(square, 1, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320,
                                1.0F / 9360, -1.0F / 75600, 1.0F / 685440, -1.0F / 6894720, 1.0F / 76204800);
  const float t = 1 / (1 + 0.3275911F * size);
  const float far =
      1 - expOf(-square) * t *
              polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  return std::copysign(size < kSeriesEnd ? near : far, x);
}

[[gnu::always_inline]] inline float tanhOf(float x) {
  constexpr float kSeriesEnd = 0.5F;
  const float size = std::abs(x);
  const float near = size * polynomial(size * size, 1, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835,
                                       -1382.0F / 155925, 21844.0F / 6081075, -929569.0F / 638512875.0F);
  const float far = 1 - 2 / (expOf(2 * size) + 1);
  return std::copysign(size < kSeriesEnd ? near : far, x);
}

QL_VECTORIZED bool mapEach(UnaryOp op, const float* in, float* out, std::int64_t count) {
  constexpr float kSqrt2 = std::numbers::sqrt2_v<float>;
  constexpr float kSlope = kSqrt2 * std::numbers::inv_sqrtpi_v<float>;
  switch (op) {
    case UnaryOp::Exp:
      for (std::int64_t i = 0; i < count; ++i) out[i] = expOf(in[i]);
      return true;
    case UnaryOp::Erf:
      for (std::int64_t i = 0; i < count; ++i) out[i] = erfOf(in[i]);
      return true;
    case UnaryOp::Tanh:
      for (std::int64_t i = 0; i < count; ++i) out[i] = tanhOf(in[i]);
      return true;
    case UnaryOp::Sigmoid:
      for (std::int64_t i = 0; i < count; ++i) out[i] = 1 / (1 + expOf(-in[i]));
      return true;
    case UnaryOp::Gelu:
      for (std::int64_t i = 0; i < count; ++i) out[i] = in[i] / 2 * (1 + erfOf(in[i] / kSqrt2));
      return true;
    case UnaryOp::GeluTanh:
      for (std::int64_t i = 0; i < count; ++i)
        out[i] = in[i] / 2 * (1 + tanhOf(kSlope * (in[i] + 0.044715F * in[i] * in[i] * in[i])));
      return true;
    default:
      return false;
  }
}

QL_VECTORIZED void normalizeExponentials(const float* in, float* out, std::int64_t count) {
  float largest = -HUGE_VALF;
#pragma omp simd reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) largest = in[i] > largest ? in[i] : largest;
  for (std::int64_t i = 0; i < count; ++i) out[i] = expOf(in[i] - largest);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += out[i];
  const auto total = static_cast<float>(sum);
  for (std::int64_t i = 0; i < count; ++i) out[i] /= total;
}

QL_VECTORIZED void subtractLogOfSum(float* scores, std::int64_t count) {
  float largest = -HUGE_VALF;
#pragma omp simd reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) largest = scores[i] > largest ? scores[i] : largest;
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += expOf(scores[i] - largest);
  const auto total = static_cast<float>(std::log(sum));
  for (std::int64_t i = 0; i < count; ++i) scores[i] = scores[i] - largest - total;
}

}  // namespace

bool mapExponential(UnaryOp op, const float* in, float* out, std::int64_t count) {
  constexpr std::int64_t kSlowness = 4;
  if (!mapEach(op, in, out, 0)) return false;
  forEachStretch(count, kSlowness, [&](std::int64_t first, std::int64_t end) {
    mapEach(op, in + first, out + first, end - first);
  });
  return true;
}

void softmaxOfRow(const float* in, float* out, std::int64_t count) { normalizeExponentials(in, out, count); }

void logSoftmaxInPlace(float* scores, std::int64_t count) { subtractLogOfSum(scores, count); }

}  // namespace ql
