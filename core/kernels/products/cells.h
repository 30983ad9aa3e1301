#pragma once

#include <algorithm>
#include <cstdint>

#ifdef __x86_64__
#define QL_AVX2 gnu::target("avx2,fma")
#else
#define QL_AVX2
#endif

/// What our own convolutions compute with. A cell has 32 bits: a float, or the 16-bit codes of two
/// neighbouring channels. A processor multiplies either kind as fast, so codes take half the time.
namespace ql::cells {

/// How many cells this processor multiplies and adds at once: 8, 16, or 0 where our kernels would not pay.
int lanesHere();

using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;
using Shorts16 [[gnu::vector_size(32)]] = std::int16_t;
using Ints8 [[gnu::vector_size(32)]] = std::int32_t;
using Wrapping8 [[gnu::vector_size(32)]] = std::uint32_t;

/// A vector that may lie anywhere, among values of any type.
template <class Vector>
struct [[gnu::packed, gnu::may_alias]] Loose {
  Vector values;
};
template <class Vector>
const Loose<Vector>* loose(const void* place) {
  return static_cast<const Loose<Vector>*>(place);
}
template <class Vector>
Loose<Vector>* loose(void* place) {
  return static_cast<Loose<Vector>*>(place);
}

// Vectors are passed by reference, as passing them by value differs between a processor's units.

template <class Vector>
struct OfFloats {
  using Cell = float;
  using Cells = Vector;
  using Sums = Vector;
  using Reals = Vector;
  static constexpr int kLanes = sizeof(Vector) / sizeof(Cell);

  [[gnu::always_inline]] static void addProducts(Sums& sums, const Cells& cells, Cell factor) {
    sums += cells * factor;
  }
  [[gnu::always_inline]] static void toReals(const Sums& sums, Reals& reals) { reals = sums; }
};

/// Sums may wrap around on the way, as long as the result fits.
struct OfCodes {
  using Cell = std::int32_t;
  using Cells = Shorts16;
  using Sums = Wrapping8;
  using Reals = Floats8;
  static constexpr int kLanes = 8;

  [[QL_AVX2]] static void addProducts(Sums& sums, const Cells& cells, Cell factor) {
    const auto factors = reinterpret_cast<Shorts16>(Ints8{} + factor);
#ifdef __x86_64__
    sums += reinterpret_cast<Sums>(__builtin_ia32_pmaddwd256(cells, factors));
#else
    for (int i = 0; i < 2 * kLanes; ++i) sums[i / 2] += cells[i] * factors[i];
#endif
  }
  [[gnu::always_inline]] static void toReals(const Sums& sums, Reals& reals) {
    reals = __builtin_convertvector(reinterpret_cast<Ints8>(sums), Reals);
  }
};

/// For the short rows of an image, where a call or a loop's own remainder would take longer than the copy.
template <class Cell>
[[gnu::always_inline]] inline void copy(const Cell* source, std::int64_t count, Cell* target) {
  using Floats4 [[gnu::vector_size(16)]] = float;
  if (count >= 8) {
    for (std::int64_t next = 0; next < count; next += 8) {
      const std::int64_t at = std::min(next, count - 8);
      loose<Floats8>(target + at)->values = loose<Floats8>(source + at)->values;
    }
  } else if (count >= 4) {
    loose<Floats4>(target)->values = loose<Floats4>(source)->values;
    loose<Floats4>(target + count - 4)->values = loose<Floats4>(source + count - 4)->values;
  } else {
    for (std::int64_t at = 0; at < count; ++at) target[at] = source[at];
  }
}

/// A sum becomes a result by its channel's factor and bias.
struct Finish {
  const float* factors;
  const float* biases;
};

/// Transposes each of so many matrices of cells. Needs lanesHere().
void transpose(const void* source, std::int64_t matrices, std::int64_t rows, std::int64_t columns,
               void* target);

}  // namespace ql::cells
