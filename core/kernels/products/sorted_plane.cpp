#include "core/kernels/products/sorted_plane.h"

#include <algorithm>

#include "core/kernels/products/cells.h"

namespace ql {
namespace {

/// Copies every `stride`th of each row's cells.
template <class Cell>
[[QL_AVX2]] void copyRows(const Cell* __restrict source, std::int64_t sourceStep, std::int64_t stride,
                          Cell* __restrict target, std::int64_t targetStep, std::int64_t rows,
                          std::int64_t count) {
  for (std::int64_t row = 0; row < rows; ++row, source += sourceStep, target += targetStep) {
    if (stride == 1) {
      cells::copy(source, count, target);
    } else if (stride == 2) {
      for (std::int64_t i = 0; i < count; ++i) target[i] = source[2 * i];
    } else {
      for (std::int64_t i = 0; i < count; ++i) target[i] = source[stride * i];
    }
  }
}

}  // namespace

SortedPlane::Phases::Phases(const PlacedWindow& window, int axis)
    : length(window.output[axis] + (window.reach(axis) - 1) / window.strides[axis]) {
  const std::int64_t stride = window.strides[axis];
  for (std::int64_t tap = 0; tap < window.size[axis]; ++tap) {
    const auto [shift, remainder] = std::div(tap * window.dilations[axis], stride);
    shiftOfTap.push_back(shift);
    phaseOfTap.push_back(std::ranges::find(phases, remainder, &Phase::remainder) - phases.begin());
    if (phaseOfTap.back() < std::ssize(phases)) continue;
    const std::int64_t start = remainder - window.before[axis];
    const auto countBelow = [&](std::int64_t end) {
      return std::clamp<std::int64_t>((end - start + stride - 1) / stride, 0, length);
    };
    phases.push_back(
        {remainder, countBelow(0), countBelow(window.input[axis]), start + countBelow(0) * stride});
  }
}

bool SortedPlane::suits(const PlacedWindow& window) {
  // A window that reaches mostly into the padding would have far more cells sorted than there are.
  const auto isModest = [&](int axis) { return window.reach(axis) <= 2 * window.input[axis]; };
  return window.size.size() == 2 && isModest(0) && isModest(1);
}

SortedPlane::SortedPlane(PlacedWindow window)
    : window_(std::move(window)),
      rows_(window_, 0),
      columns_(window_, 1),
      cells_(std::ssize(rows_.phases) * std::ssize(columns_.phases) * rows_.length * columns_.length),
      isUnchanged_(window_.size == Ints{1, 1} && window_.strides == Ints{1, 1} &&
                   window_.output == window_.input) {
  for (std::int64_t row = 0; row < window_.size[0]; ++row) {
    for (std::int64_t column = 0; column < window_.size[1]; ++column) {
      const std::int64_t phase =
          rows_.phaseOfTap[row] * std::ssize(columns_.phases) + columns_.phaseOfTap[column];
      operands_.push_back((phase * rows_.length + rows_.shiftOfTap[row]) * columns_.length +
                          columns_.shiftOfTap[column]);
    }
  }
}

template <class Cell>
void SortedPlane::sort(const Cell* source, Cell* target) const {
  if (isUnchanged_) {
    std::copy_n(source, cells_, target);
    return;
  }
  const std::int64_t width = window_.input[1];
  for (const Phases::Phase& down : rows_.phases) {
    for (const Phases::Phase& across : columns_.phases) {
      if (down.first < down.end && across.first < across.end) {
        copyRows(source + down.source * width + across.source, window_.strides[0] * width, window_.strides[1],
                 target + down.first * columns_.length + across.first, columns_.length, down.end - down.first,
                 across.end - across.first);
      }
      target += rows_.length * columns_.length;
    }
  }
}

template void SortedPlane::sort(const float*, float*) const;
template void SortedPlane::sort(const std::int32_t*, std::int32_t*) const;

}  // namespace ql
