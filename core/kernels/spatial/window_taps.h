#pragma once

#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

/// Kernels that need to know which element each tap of a window falls on. All are channels first.
namespace ql {

/// Where in x each maximum of a max pool lies, as an int64 offset; of equals, the first.
/// With `columnMajor`, the first spatial axis is the one that runs fastest.
Tensor maxPoolOffsets(const Tensor& x, const Window& window, bool columnMajor);

/// Sums [batch, channels × taps, window positions] back into images of the `spatial` shape.
Tensor columnsToImage(const Tensor& columns, const Window& window, const Shape& spatial);

}  // namespace ql
