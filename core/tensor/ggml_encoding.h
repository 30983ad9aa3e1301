#pragma once

#include <span>

#include "core/tensor/ggml_types.h"
#include "core/tensor/tensor.h"

/// Rounding to GGUF's blocks. The types with blocks of 32 get the bytes that llama-quantize writes without an
/// imatrix; the K types get scales from a search of our own.
namespace ql {

/// Those that can be written, smallest first.
std::vector<const GgmlType*> writableGgmlTypes();

/// `values` fill whole blocks, and `blocks` has room for them.
void encodeBlocks(const GgmlType& type, std::span<const float> values, std::uint8_t* blocks);

/// Packed weights as they would be after that rounding.
Tensor roundedAs(const GgmlType& type, const Tensor& packed);

}  // namespace ql
