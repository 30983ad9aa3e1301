#pragma once

#include "core/tensor/tensor.h"

namespace ql {

/// Multiplies each run of `size` elements by Sylvester's Hadamard matrix over sqrt(size), which is its own
/// inverse. `size` is a power of two.
Tensor rotateByHadamard(const Tensor& x, std::int64_t size);
/// True for that very matrix, of any size from 2.
bool isHadamardRotation(const Tensor& matrix);

}  // namespace ql
