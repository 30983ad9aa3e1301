#include "core/kernels/products/paired_codes.h"

#include <atomic>
#include <cmath>

#include "core/base/crew.h"
#include "core/base/simd.h"

namespace ql {
namespace {

QL_VECTORIZED bool findCodes(const float* values, std::int64_t count, float scale, std::int16_t* codes) {
  constexpr float kLargestCode = 255;
  const float perUnit = 1 / scale;
  int misses = 0;
#pragma omp simd reduction(| : misses)
  for (std::int64_t i = 0; i < count; ++i) {
    float code = std::rint(values[i] * perUnit);
    code = std::abs(code) <= kLargestCode ? code : 0;
    misses |= code * scale == values[i] ? 0 : 1;
    codes[i] = static_cast<std::int16_t>(static_cast<std::int32_t>(code));
  }
  return misses == 0;
}

QL_VECTORIZED void pairUp(const std::int16_t* codes, std::int64_t pairs, std::int64_t length,
                          std::int32_t* cells) {
  for (std::int64_t pair = 0; pair < pairs; ++pair, codes += 2 * length, cells += length) {
#pragma omp simd
    for (std::int64_t i = 0; i < length; ++i)
      cells[i] = codes[length + i] * 0x10000 + static_cast<std::uint16_t>(codes[i]);
  }
}

}  // namespace

Tensor pairedCodes(const Tensor& values, const Tensor& scales) {
  constexpr std::int64_t kValuesAtOnce = 8192;
  const AxisSplit split(values.shape(), 1);
  if (values.size() == 0 || (scales.size() != 1 && scales.size() != split.outer)) return {};
  Shape shape = values.shape();
  shape[1] = (split.length + 1) / 2;
  Tensor paired(DType::Int32, shape);
  std::int32_t* cells = paired.mutableValues<std::int32_t>().data();
  const std::int64_t pairsAtOnce = std::max<std::int64_t>(kValuesAtOnce / (2 * split.inner), 1);
  const std::int64_t parts = (shape[1] + pairsAtOnce - 1) / pairsAtOnce;
  std::atomic<bool> whole = true;
  forEachPiece(split.outer * parts, [&](std::int64_t piece) {
    if (!whole) return;
    const std::int64_t row = piece / parts;
    const std::int64_t first = piece % parts * pairsAtOnce;
    const std::int64_t pairs = std::min(pairsAtOnce, shape[1] - first);
    std::vector<std::int16_t> codes(2 * pairs * split.inner);
    const float scale = scales.values<float>()[scales.size() == 1 ? 0 : row];
    if (!findCodes(values.values<float>().data() + (row * split.length + 2 * first) * split.inner,
                   std::min(2 * pairs, split.length - 2 * first) * split.inner, scale, codes.data()))
      whole = false;
    pairUp(codes.data(), pairs, split.inner, cells + (row * shape[1] + first) * split.inner);
  });
  return whole ? paired : Tensor();
}

}  // namespace ql
