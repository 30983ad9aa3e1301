#include "core/kernels/products/cells.h"

#include <dnnl.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/crew.h"

namespace ql::cells {
namespace {

constexpr std::int64_t kSide = 8;

/// Two rounds of interleaving transpose the four by four cells in each half of four vectors.
[[QL_AVX2]] void transposeSquare(const std::int32_t* source, std::int64_t sourceStep, std::int32_t* target,
                                 std::int64_t targetStep) {
  using Half [[gnu::vector_size(16)]] = float;
#pragma GCC unroll 2
  for (std::int64_t column = 0; column < kSide; column += 4) {
    // Crossing the halves of a vector is slow, so that is left to the loads.
    std::array<Floats8, 4> rows;
#pragma GCC unroll 4
    for (std::int64_t row = 0; row < 4; ++row) {
      const Half upper = loose<Half>(source + row * sourceStep + column)->values;
      const Half lower = loose<Half>(source + (row + 4) * sourceStep + column)->values;
      rows[row] = __builtin_shufflevector(upper, lower, 0, 1, 2, 3, 4, 5, 6, 7);
    }
#pragma GCC unroll 2
    for (int round = 0; round < 2; ++round) {
      rows = {__builtin_shufflevector(rows[0], rows[2], 0, 8, 1, 9, 4, 12, 5, 13),
              __builtin_shufflevector(rows[0], rows[2], 2, 10, 3, 11, 6, 14, 7, 15),
              __builtin_shufflevector(rows[1], rows[3], 0, 8, 1, 9, 4, 12, 5, 13),
              __builtin_shufflevector(rows[1], rows[3], 2, 10, 3, 11, 6, 14, 7, 15)};
    }
#pragma GCC unroll 4
    for (std::int64_t row = 0; row < 4; ++row)
      loose<Floats8>(target + (column + row) * targetStep)->values = rows[row];
  }
}

struct Stretch {
  std::int64_t first;
  std::int64_t end;
};

/// The last square of a stretch overlaps the one before, and none is shorter than a square.
[[QL_AVX2, gnu::flatten]] void transposePart(const std::int32_t* source, std::int64_t rows,
                                             std::int64_t columns, Stretch down, Stretch across,
                                             std::int32_t* target) {
  const auto square = [&](std::int64_t row, std::int64_t column) {
    row = std::min(row, down.end - kSide);
    column = std::min(column, across.end - kSide);
    transposeSquare(source + row * columns + column, columns, target + column * rows + row, rows);
  };
  // Going along the longer lines keeps few of them open at a time.
  if (rows < columns) {
    for (std::int64_t row = down.first; row < down.end; row += kSide) {
      for (std::int64_t column = across.first; column < across.end; column += kSide) square(row, column);
    }
  } else {
    for (std::int64_t column = across.first; column < across.end; column += kSide) {
      for (std::int64_t row = down.first; row < down.end; row += kSide) square(row, column);
    }
  }
}

}  // namespace

int lanesHere() {
#ifdef __x86_64__
  // oneDNN is asked, so that DNNL_MAX_CPU_ISA limits this too.
  const auto has = [](unsigned wanted) { return (dnnl_get_effective_cpu_isa() & wanted) == wanted; };
  if (has(dnnl_cpu_isa_avx512_core)) return 16;
  if (has(dnnl_cpu_isa_avx2) && __builtin_cpu_supports("fma")) return 8;
#endif
  return 0;
}

void transpose(const void* source, std::int64_t matrices, std::int64_t rows, std::int64_t columns,
               void* target) {
  constexpr std::int64_t kStretch = 256;
  const std::int64_t length = std::max(rows, columns);
  const std::int64_t stretches = std::max<std::int64_t>(length / kStretch, 1);
  forEachPiece(matrices * stretches, [&](std::int64_t piece) {
    const auto* from = static_cast<const std::int32_t*>(source) + piece / stretches * rows * columns;
    auto* to = static_cast<std::int32_t*>(target) + piece / stretches * rows * columns;
    const std::int64_t index = piece % stretches;
    const Stretch part{index * kStretch, index + 1 == stretches ? length : (index + 1) * kStretch};
    const Stretch down = rows < columns ? Stretch{0, rows} : part;
    const Stretch across = rows < columns ? part : Stretch{0, columns};
    if (std::min(rows, columns) >= kSide) return transposePart(from, rows, columns, down, across, to);
    for (std::int64_t row = down.first; row < down.end; ++row) {
      for (std::int64_t column = across.first; column < across.end; ++column)
        std::memcpy(to + column * rows + row, from + row * columns + column, sizeof(*to));
    }
  });
}

}  // namespace ql::cells
