#include "core/kernels/fitting/input_moments.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"

namespace ql {
namespace {

constexpr std::int64_t kWidestBlock = 384;
/// Below this, calling the library takes longer than the sums.
constexpr std::int64_t kWidestSmallBlock = 32;

/// The offset in x of each tap of the window at `position`, or -1 in the padding.
Ints tapOffsets(const PlacedWindow& window, const Ints& position, const Ints& strides) {
  Ints offsets;
  Ints tap(window.size.size());
  do {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < tap.size() && offset >= 0; ++axis) {
      const std::int64_t at =
          position[axis] * window.strides[axis] - window.before[axis] + tap[axis] * window.dilations[axis];
      offset = at < 0 || at >= window.input[axis] ? -1 : offset + at * strides[axis];
    }
    offsets.push_back(offset);
  } while (nextIndex(tap, window.size));
  return offsets;
}

}  // namespace

Tensor samplePatches(const Tensor& x, int channelAxis, const PlacedWindow& window, std::int64_t most,
                     std::uint32_t seed) {
  const AxisSplit split(x.shape(), channelAxis);
  const bool slides = !window.size.empty();
  const std::int64_t items = slides ? x.dim(0) : split.outer;
  const std::int64_t places = slides ? elementCount(window.output) : split.inner;
  Ints strides = stridesOf(x.shape());
  strides.erase(strides.begin() + channelAxis);
  if (slides) strides.erase(strides.begin());

  const std::int64_t count = std::min(most, items * places);
  Tensor rows(DType::Float32, {count, split.length * elementCount(window.size)});
  float* written = rows.mutableValues<float>().data();
  std::minstd_rand random(seed + 1);
  for (std::int64_t row = 0; row < count; ++row) {
    // One from each stretch of equal length, so that all are taken if there is room.
    const std::int64_t first = row * items * places / count;
    const auto chosen =
        first + static_cast<std::int64_t>(random() % ((row + 1) * items * places / count - first));
    const float* item = x.values<float>().data() + chosen / places * (x.size() / items);
    const Ints offsets =
        slides ? tapOffsets(window, indexAt(chosen % places, window.output), strides) : Ints{chosen % places};
    for (std::int64_t channel = 0; channel < split.length; ++channel) {
      for (const std::int64_t offset : offsets)
        *written++ = offset < 0 ? 0 : item[channel * split.inner + offset];
    }
  }
  return rows;
}

InputMoments::InputMoments(std::int64_t groups, std::int64_t channelsPerGroup, std::int64_t taps)
    : sums_(groups * channelsPerGroup * taps) {
  const std::int64_t most = std::max<std::int64_t>(1, kWidestBlock / taps);
  const std::int64_t parts = (channelsPerGroup + most - 1) / most;
  for (std::int64_t group = 0; group < groups; ++group) {
    for (std::int64_t part = 0; part < parts; ++part) {
      const std::int64_t first = part * channelsPerGroup / parts;
      const std::int64_t width = ((part + 1) * channelsPerGroup / parts - first) * taps;
      blocks_.push_back(
          {(group * channelsPerGroup + first) * taps, width, std::vector<float>(width * width)});
    }
  }
}

void InputMoments::add(const Tensor& rows) {
  const std::int64_t columns = rows.dim(1);
  const float* values = rows.values<float>().data();
  rows_ += rows.dim(0);
  for (std::int64_t row = 0; row < rows.dim(0); ++row) {
    for (std::int64_t column = 0; column < columns; ++column) sums_[column] += values[row * columns + column];
  }
  for (Block& block : blocks_) {
    if (block.width > kWidestSmallBlock) {
      const Tensor part = sliceAxis(rows, 1, block.first, block.first + block.width);
      const Tensor products = matmul(part, part, true);
      std::ranges::transform(block.products, products.values<float>(), block.products.begin(), std::plus());
      continue;
    }
    for (std::int64_t row = 0; row < rows.dim(0); ++row) {
      const float* part = values + row * columns + block.first;
      for (std::int64_t i = 0; i < block.width; ++i) {
        float* sums = block.products.data() + i * block.width;
        for (std::int64_t j = 0; j < block.width; ++j) sums[j] += part[i] * part[j];
      }
    }
  }
}

void InputMoments::merge(const InputMoments& other) {
  rows_ += other.rows_;
  std::ranges::transform(sums_, other.sums_, sums_.begin(), std::plus());
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    std::vector<float>& products = blocks_[index].products;
    std::ranges::transform(products, other.blocks_[index].products, products.begin(), std::plus());
  }
}

}  // namespace ql
