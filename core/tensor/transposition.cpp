#include "core/tensor/transposition.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/crew.h"

namespace ql {
namespace {

constexpr std::int64_t kTile = kTransposedAtOnce;

/// Four columns of a tile become four rows' parts, by two rounds of interleaving.
void turnFourByFour(const std::byte* tile, std::byte* target, std::int64_t rowBytes) {
  using Four [[gnu::vector_size(16)]] = std::int32_t;
  std::array<Four, 4> lines;
#pragma GCC unroll 4
  for (std::int64_t line = 0; line < 4; ++line)
    std::memcpy(&lines[line], tile + line * kTile * 4, sizeof(Four));
#pragma GCC unroll 2
  for (int round = 0; round < 2; ++round) {
    lines = {__builtin_shufflevector(lines[0], lines[2], 0, 4, 1, 5),
             __builtin_shufflevector(lines[0], lines[2], 2, 6, 3, 7),
             __builtin_shufflevector(lines[1], lines[3], 0, 4, 1, 5),
             __builtin_shufflevector(lines[1], lines[3], 2, 6, 3, 7)};
  }
#pragma GCC unroll 4
  for (std::int64_t line = 0; line < 4; ++line)
    std::memcpy(target + line * rowBytes, &lines[line], sizeof(Four));
}

/// Through a buffer: rows that lie a power of two apart would evict each other from the cache.
template <std::size_t Width>
void copyTileTransposed(const std::byte* source, std::int64_t sourceStride, std::byte* target,
                        std::int64_t targetStride, std::int64_t height, std::int64_t width) {
  std::array<std::byte, kTile * kTile * Width> tile;
  for (std::int64_t column = 0; column < width; ++column)
    std::memcpy(&tile[column * kTile * Width], source + column * sourceStride * Width, height * Width);
  const std::int64_t step = Width == 4 && height % 4 == 0 && width % 4 == 0 ? 4 : 1;
  for (std::int64_t row = 0; row < height; row += step) {
    std::byte* to = target + row * targetStride * Width;
    if (step == 4) {
      for (std::int64_t column = 0; column < width; column += 4)
        turnFourByFour(&tile[(column * kTile + row) * Width], to + column * Width, targetStride * Width);
    } else {
      for (std::int64_t column = 0; column < width; ++column)
        std::memcpy(to + column * Width, &tile[(column * kTile + row) * Width], Width);
    }
  }
}

}  // namespace

template <std::size_t Width>
void copyTransposed(const std::byte* source, std::int64_t sourceStride, std::byte* target,
                    std::int64_t targetStride, std::int64_t rows, std::int64_t columns) {
  const std::int64_t across = (columns + kTile - 1) / kTile;
  const std::int64_t tiles = (rows + kTile - 1) / kTile * across;
  if (tiles == 0) return;
  forEachStretch(tiles, rows * columns / tiles, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t tile = first; tile < end; ++tile) {
      const std::int64_t top = tile / across * kTile;
      const std::int64_t left = tile % across * kTile;
      copyTileTransposed<Width>(source + (left * sourceStride + top) * Width, sourceStride,
                                target + (top * targetStride + left) * Width, targetStride,
                                std::min(kTile, rows - top), std::min(kTile, columns - left));
    }
  });
}

template void copyTransposed<1>(const std::byte*, std::int64_t, std::byte*, std::int64_t, std::int64_t,
                                std::int64_t);
template void copyTransposed<2>(const std::byte*, std::int64_t, std::byte*, std::int64_t, std::int64_t,
                                std::int64_t);
template void copyTransposed<4>(const std::byte*, std::int64_t, std::byte*, std::int64_t, std::int64_t,
                                std::int64_t);
template void copyTransposed<8>(const std::byte*, std::int64_t, std::byte*, std::int64_t, std::int64_t,
                                std::int64_t);

}  // namespace ql
