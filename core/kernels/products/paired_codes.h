#pragma once

#include "core/tensor/tensor.h"

namespace ql {

/// So many products of two such codes, four times over, still fit 32 bits.
constexpr std::int64_t kMostProductsOfCodes = 8192;

/// The codes of dequantized `values` of shape [rows, channels, ...], as int32 cells that each hold two
/// channels. `scales` has one value, or one for each row. Absent unless each value is exactly its scale
/// times a whole number from -255 to 255.
Tensor pairedCodes(const Tensor& values, const Tensor& scales);

}  // namespace ql
