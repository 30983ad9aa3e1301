#pragma once

#include <cstdint>
#include <span>

#include "core/tensor/dtype.h"

namespace ql {

/// The nearest value of a narrow float type, ties to even. Past its range the result is the largest
/// finite value if `saturate`, else infinity, or NaN for a type that has none.
float roundToNarrowFloat(double value, DType type, bool saturate = false);
void roundToNarrowFloat(std::span<float> values, DType type);

/// The value that a bit pattern of a narrow float type stands for.
float decodeNarrowFloat(std::uint32_t bits, DType type);

/// The float16 bit pattern of a value that float16 can hold.
std::uint16_t encodeFloat16(float value);

}  // namespace ql
