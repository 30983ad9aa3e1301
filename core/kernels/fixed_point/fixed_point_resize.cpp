#include "core/kernels/fixed_point/fixed_point_resize.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/kernels/moving/movement.h"
#include "core/tensor/convert.h"

namespace ql::fixed {
namespace {

/// One axis, before and after.
struct Stretch {
  Stretch(std::int64_t from, std::int64_t to, Coordinates coordinates)
      : last(from - 1),
        offset(coordinates == Coordinates::HalfPixel ? 0.5F : 0),
        numerator(coordinates == Coordinates::AlignCorners && to > 1 ? from - 1 : from),
        denominator(coordinates == Coordinates::AlignCorners && to > 1 ? to - 1 : to) {
    require(from > 0 && to > 0, "an axis of length {} cannot be resized to {}", from, to);
  }

  /// Of the start of a pixel, or of its centre for HalfPixel.
  float position(std::int64_t index) const {
    return (static_cast<float>(index) + offset) *
           (static_cast<float>(numerator) / static_cast<float>(denominator));
  }
  std::int64_t inside(std::int64_t index) const { return std::clamp<std::int64_t>(index, 0, last); }

  std::int64_t last;
  float offset;
  std::int64_t numerator;
  std::int64_t denominator;
};

template <class Weight>
struct Taps {
  std::int64_t low;
  std::int64_t high;
  Weight highWeight;
};

Taps<float> floatTaps(const Stretch& stretch, std::int64_t index) {
  const float position = stretch.position(index) - stretch.offset;
  const std::int64_t low = stretch.inside(std::llround(std::floor(position)));
  return {low, stretch.inside(std::llround(std::ceil(position))), position - static_cast<float>(low)};
}

constexpr std::int64_t kOne = 1 << 10;

Taps<std::int64_t> fixedTaps(const Stretch& stretch, std::int64_t index) {
  const std::int64_t step = (kOne * stretch.numerator + stretch.denominator / 2) / stretch.denominator;
  const std::int64_t position = index * step + (stretch.offset > 0 ? step / 2 - kOne / 2 : 0);
  const std::int64_t low = stretch.inside(position / kOne);
  return {low, stretch.inside((position + kOne - 1) / kOne), position - low * kOne};
}

template <class Weight, class Round>
Tensor interpolate(const Tensor& x, const Shape& shape, Coordinates coordinates,
                   Taps<Weight> (*tapsAt)(const Stretch&, std::int64_t), Weight one, Round round) {
  const Stretch down(x.dim(1), shape[1], coordinates);
  const Stretch across(x.dim(2), shape[2], coordinates);
  const Tensor source = cast(x, DType::Int32);
  Tensor result(DType::Int32, shape);
  std::int32_t* out = result.mutableValues<std::int32_t>().data();
  const std::int64_t channels = shape[3];
  const std::int64_t pixels = channels > 0 ? result.size() / channels : 0;
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    const Taps<Weight> v = tapsAt(down, pixel / shape[2] % shape[1]);
    const Taps<Weight> h = tapsAt(across, pixel % shape[2]);
    const std::int32_t* image =
        source.values<std::int32_t>().data() + pixel / (shape[1] * shape[2]) * (x.size() / shape[0]);
    const std::int64_t width = across.last + 1;
    for (std::int64_t c = 0; c < channels; ++c) {
      const auto at = [&](std::int64_t row, std::int64_t column) {
        return static_cast<Weight>(image[(row * width + column) * channels + c]);
      };
      *out++ = round(at(v.low, h.low) * (one - v.highWeight) * (one - h.highWeight) +
                     at(v.high, h.low) * v.highWeight * (one - h.highWeight) +
                     at(v.low, h.high) * (one - v.highWeight) * h.highWeight +
                     at(v.high, h.high) * v.highWeight * h.highWeight);
    }
  }
  return cast(result, x.type());
}

}  // namespace

Tensor resizeNearest(const Tensor& x, std::int64_t height, std::int64_t width, Coordinates coordinates) {
  const auto along = [&](const Tensor& source, int axis, std::int64_t length) {
    const Stretch stretch(source.dim(axis), length, coordinates);
    Tensor indices(DType::Int64, {length});
    for (std::int64_t index = 0; std::int64_t& nearest : indices.mutableValues<std::int64_t>()) {
      const float position = stretch.position(index++);
      nearest = stretch.inside(
          std::llround(coordinates == Coordinates::AlignCorners ? position : std::floor(position)));
    }
    return gather(source, indices, axis);
  };
  return along(along(x, 2, width), 1, height);
}

Tensor resizeBilinear(const Tensor& x, std::int64_t height, std::int64_t width, Coordinates coordinates) {
  require(x.rank() == 4, "a tensor of shape {} is not a batch of images", formatShape(x.shape()));
  const Shape shape{x.dim(0), height, width, x.dim(3)};
  if (x.type() == DType::UInt8)
    return interpolate(x, shape, coordinates, floatTaps, 1.0F,
                       [](float sum) { return static_cast<std::int32_t>(std::floor(sum + 0.5F)); });
  return interpolate(x, shape, coordinates, fixedTaps, kOne, [](std::int64_t sum) {
    return static_cast<std::int32_t>((sum + (sum > 0 ? 1 : -1) * kOne * kOne / 2) / (kOne * kOne));
  });
}

}  // namespace ql::fixed
