#pragma once

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// Converts as C does: floats are truncated to integers, and integers wrap. Narrow floats round to
/// nearest even. A float outside int64, or NaN, is first pinned to that range, or to 0.
/// Shares the values when nothing would change.
Tensor cast(const Tensor& tensor, DType type);

/// float32 values of any tensor; free for one that is held as float.
inline Tensor toFloat(const Tensor& tensor) { return cast(tensor, DType::Float32); }

/// What `count` elements take in a file, where sub-byte types are packed.
std::int64_t packedByteSize(DType type, std::int64_t count);

/// Reads little-endian elements as files store them, sub-byte ones from the low bits up.
/// Throws unless `bytes` has exactly the right size. Shares them where it can.
Tensor unpack(DType type, const Shape& shape, const Bytes& bytes);

/// The reverse. Throws Unsupported for floats of 8 bits or fewer.
std::string pack(const Tensor& tensor);

}  // namespace ql
