#pragma once

#include "core/tensor/tensor.h"

namespace ql {

/// The largest finite value, or zero, of each run of `blockSize` elements along `axis`. The result is
/// shaped like the scales of a blocked Grid. The last run may be short.
Tensor blockMaxima(const Tensor& x, int axis, std::int64_t blockSize);
/// The same for the magnitudes.
Tensor blockMagnitudes(const Tensor& x, int axis, std::int64_t blockSize);

}  // namespace ql
