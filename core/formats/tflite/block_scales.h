#pragma once

#include <functional>

#include "core/formats/tflite/verified_file.h"

namespace ql::tflite {

/// For a tensor of `shape` whose scales and zero points are other tensors of its subgraph: blockwise or
/// multi-axis quantization. Throws Unsupported for a spread that a Grid cannot say.
Quantization readDetailedQuantization(const file::Quantization& given, Grid grid, const Shape& shape,
                                      const std::function<Tensor(std::int32_t)>& constantAt);

}  // namespace ql::tflite
