#include "core/kernels/products/hadamard.h"

#include <bit>
#include <cmath>

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace ql {

Tensor rotateByHadamard(const Tensor& x, std::int64_t size) {
  require(size > 0 && std::has_single_bit(static_cast<std::uint64_t>(size)) && x.size() % size == 0,
          "a rotation of size {} does not fit shape {}", size, formatShape(x.shape()));
  Tensor result = toFloat(x).clone();
  const auto values = result.mutableValues<float>();
  for (std::int64_t half = 1; half < size; half *= 2) {
    for (std::int64_t start = 0; start < x.size(); start += 2 * half) {
      for (std::int64_t i = start; i < start + half; ++i) {
        const float difference = values[i] - values[i + half];
        values[i] += values[i + half];
        values[i + half] = difference;
      }
    }
  }
  const float norm = 1 / std::sqrt(static_cast<float>(size));
  for (float& value : values) value *= norm;
  return result;
}

bool isHadamardRotation(const Tensor& matrix) {
  if (matrix.type() != DType::Float32 || matrix.rank() != 2 || matrix.dim(0) != matrix.dim(1)) return false;
  const auto size = static_cast<std::uint64_t>(matrix.dim(0));
  if (size < 2 || !std::has_single_bit(size)) return false;
  const float norm = std::sqrt(static_cast<float>(size));
  const auto values = matrix.values<float>();
  for (std::uint64_t index = 0; index < values.size(); ++index) {
    const float sign = std::popcount((index / size) & (index % size)) % 2 == 0 ? 1 : -1;
    if (!(std::abs(values[index] * norm - sign) < 1e-5F)) return false;
  }
  return true;
}

}  // namespace ql
