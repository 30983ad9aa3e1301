#pragma once

#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

namespace ql {

enum class PoolOp : std::uint8_t {
  Max,
  Sum,
  Average,             ///< Over the elements inside the input.
  AverageWithPadding,  ///< Padding counts as zeros.
};

/// Over any number of spatial axes. Integers are pooled as float and cast back.
Tensor pool(PoolOp op, const Tensor& x, const Window& window, Layout layout);

}  // namespace ql
