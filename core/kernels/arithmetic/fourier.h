#pragma once

#include "core/tensor/tensor.h"

namespace ql {

/// The discrete Fourier transform of [..., length, 2], real and imaginary parts, in float64.
/// The inverse divides by the length.
Tensor fourierTransform(const Tensor& x, bool inverse);

}  // namespace ql
