#pragma once

#include <cstddef>
#include <cstdint>

namespace ql {

/// The side of the squares that are turned together.
constexpr std::int64_t kTransposedAtOnce = 64;

/// Fills `rows` rows of the target with as many columns of the source. Elements have 1, 2, 4 or 8 bytes, and
/// the strides between rows count them.
template <std::size_t Width>
void copyTransposed(const std::byte* source, std::int64_t sourceStride, std::byte* target,
                    std::int64_t targetStride, std::int64_t rows, std::int64_t columns);

}  // namespace ql
