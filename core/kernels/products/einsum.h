#pragma once

#include <string>

#include "core/tensor/tensor.h"

namespace ql {

/// As numpy's. Operands are contracted from left to right, each pair by one matrix product.
Tensor einsum(std::string equation, const Tensors& operands);

}  // namespace ql
