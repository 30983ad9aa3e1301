#include "core/stats/row_sums.h"

#include <cfloat>
#include <cmath>

#include "core/base/simd.h"

namespace ql {
namespace {

[[gnu::always_inline]] inline RowSums sumTerms(const float* reference, const float* actual,
                                               std::int64_t count, const auto& weightAt) {
  double signal = 0;
  double noise = 0;
  double products = 0;
#pragma omp simd reduction(+ : signal, noise, products)
  for (std::int64_t i = 0; i < count; ++i) {
    const double value = reference[i];
    const double error = actual[i] - value;
    signal += weightAt(i) * value * value;
    noise += weightAt(i) * error * error;
    products += weightAt(i) * value * error;
  }
  return {signal, noise, products};
}

QL_VECTORIZED RowSums sumRow(const float* reference, const float* actual, const float* weights,
                             std::int64_t count) {
  if (weights == nullptr) return sumTerms(reference, actual, count, [](std::int64_t) { return 1.0; });
  return sumTerms(reference, actual, count,
                  [weights](std::int64_t i) { return static_cast<double>(weights[i]); });
}

QL_VECTORIZED bool holdsOnlyFinite(const float* values, std::int64_t count) {
  std::int32_t others = 0;
#pragma omp simd reduction(| : others)
  for (std::int64_t i = 0; i < count; ++i) others |= std::abs(values[i]) <= FLT_MAX ? 0 : 1;
  return others == 0;
}

}  // namespace

RowSums sumsOfRow(const float* reference, const float* actual, const float* weights, std::int64_t count) {
  return sumRow(reference, actual, weights, count);
}

bool allFinite(std::span<const float> values) { return holdsOnlyFinite(values.data(), std::ssize(values)); }

}  // namespace ql
