#include "core/kernels/rounding/block_extremes.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/unary.h"
#include "core/tensor/convert.h"

namespace ql {

Tensor blockMaxima(const Tensor& x, int axis, std::int64_t blockSize) {
  axis = resolveAxis(axis, x.rank());
  const auto [outer, length, inner] = AxisSplit(x.shape(), axis);
  Shape shape = x.shape();
  shape[axis] = length == 0 ? 0 : (length - 1) / blockSize + 1;
  Tensor maxima = Tensor::zeros(DType::Float32, shape);
  const Tensor source = toFloat(x);
  const float* in = source.values<float>().data();
  for (std::int64_t row = 0; row < outer && x.size() > 0; ++row) {
    for (std::int64_t k = 0; k < length; ++k, in += inner) {
      float* out = maxima.mutableValues<float>().data() + (row * shape[axis] + k / blockSize) * inner;
      for (std::int64_t i = 0; i < inner; ++i) out[i] = std::max(out[i], std::isfinite(in[i]) ? in[i] : 0);
    }
  }
  return maxima;
}

Tensor blockMagnitudes(const Tensor& x, int axis, std::int64_t blockSize) {
  return blockMaxima(unary(UnaryOp::Abs, toFloat(x)), axis, blockSize);
}

}  // namespace ql
