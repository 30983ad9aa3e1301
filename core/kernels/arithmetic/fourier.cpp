#include "core/kernels/arithmetic/fourier.h"

#include <complex>
#include <numbers>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

using Complex = std::complex<double>;

/// Cooley and Tukey's split by the smallest factor. `roots` are those of the whole length, of
/// which this call takes every `stride`-th element.
void transform(const Complex* in, Complex* out, std::int64_t stride, std::span<const Complex> roots) {
  const std::int64_t whole = std::ssize(roots);
  const std::int64_t length = whole / stride;
  if (length == 1) {
    *out = *in;
    return;
  }
  std::int64_t factor = 2;
  while (length % factor != 0) ++factor;
  const std::int64_t part = length / factor;
  for (std::int64_t i = 0; i < factor; ++i)
    transform(in + i * stride, out + i * part, stride * factor, roots);
  const std::vector<Complex> parts(out, out + length);
  for (std::int64_t k = 0; k < length; ++k) {
    if (factor > 1024) throwIfCancelled();
    out[k] = 0;
    for (std::int64_t i = 0; i < factor; ++i)
      out[k] += parts[i * part + k % part] * roots[i * k % length * stride];
  }
}

}  // namespace

Tensor fourierTransform(const Tensor& x, bool inverse) {
  require(x.dim(-1) == 2, "the last axis must hold a real and an imaginary part");
  const std::int64_t length = x.dim(-2);
  const Tensor source = cast(x, DType::Float64);
  Tensor result(DType::Float64, x.shape());
  if (result.size() == 0) return result;
  requireMemory(2 * length * static_cast<std::int64_t>(sizeof(Complex)));
  std::vector<Complex> roots(length);
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  for (std::int64_t k = 0; k < length; ++k) roots[k] = std::polar(1.0, turn * static_cast<double>(k));
  for (std::int64_t start = 0; start < x.size() / 2; start += length) {
    throwIfCancelled();
    transform(reinterpret_cast<const Complex*>(source.bytes()) + start,
              reinterpret_cast<Complex*>(result.mutableBytes()) + start, 1, roots);
  }
  for (double& value : result.mutableValues<double>()) value /= inverse ? static_cast<double>(length) : 1;
  return result;
}

}  // namespace ql
