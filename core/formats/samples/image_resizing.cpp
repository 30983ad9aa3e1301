#include "core/formats/samples/image_resizing.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

using Filter = ImagePreparation::Filter;
using Fit = ImagePreparation::Fit;

constexpr std::uint8_t kPaddingGrey = 114;

/// The image is resized to `resized` along one axis, and `length` pixels are taken from `start` on.
/// Those that lie outside it are padding.
struct Span {
  std::int64_t resized = 0;
  std::int64_t start = 0;
  std::int64_t length = 0;
};

struct Taps {
  std::int64_t first = 0;
  std::vector<float> weights;
};

double weightAt(double distance, Filter filter) {
  const double x = std::abs(distance);
  if (filter == Filter::Bilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;  // Keys' cubic with a = -0.5.
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

Taps tapsFor(std::int64_t position, std::int64_t sourceLength, std::int64_t resized, Filter filter) {
  const double step = static_cast<double>(sourceLength) / resized;
  const double centre = (position + 0.5) * step;
  if (filter == Filter::Nearest) return {std::min<std::int64_t>(centre, sourceLength - 1), {1}};
  const double stretch = std::max(step, 1.0);
  const double reach = stretch * (filter == Filter::Bicubic ? 2 : 1);
  Taps taps{.first = std::max<std::int64_t>(std::llround(centre - reach), 0)};
  const std::int64_t end = std::min<std::int64_t>(std::llround(centre + reach), sourceLength);
  double sum = 0;
  for (std::int64_t source = taps.first; source < end; ++source) {
    sum += taps.weights.emplace_back(weightAt((source + 0.5 - centre) / stretch, filter));
  }
  for (float& weight : taps.weights) weight /= sum;
  return taps;
}

Tensor resizeAxis(const Tensor& pixels, int axis, const Span& span, Filter filter) {
  const AxisSplit split(pixels.shape(), axis);
  Shape shape = pixels.shape();
  shape[axis] = span.length;
  Tensor result = Tensor::filled(DType::UInt8, shape, kPaddingGrey);
  const std::uint8_t* source = pixels.values<std::uint8_t>().data();
  std::uint8_t* target = result.mutableValues<std::uint8_t>().data();
  for (std::int64_t index = std::max<std::int64_t>(-span.start, 0);
       index < std::min(span.length, span.resized - span.start); ++index) {
    const Taps taps = tapsFor(span.start + index, split.length, span.resized, filter);
    for (std::int64_t outer = 0; outer < split.outer; ++outer) {
      const std::uint8_t* line = source + (outer * split.length + taps.first) * split.inner;
      for (std::int64_t inner = 0; inner < split.inner; ++inner) {
        float sum = 0.5F;
        for (std::size_t tap = 0; tap < taps.weights.size(); ++tap)
          sum += taps.weights[tap] * line[tap * split.inner + inner];
        target[(outer * span.length + index) * split.inner + inner] =
            static_cast<std::uint8_t>(std::clamp(sum, 0.0F, 255.0F));
      }
    }
  }
  return result;
}

}  // namespace

Tensor fitImage(const Tensor& pixels, std::int64_t height, std::int64_t width,
                const ImagePreparation& preparation) {
  const auto spanOf = [&](int axis, std::int64_t length) -> Span {
    if (preparation.fit == Fit::Stretch) return {length, 0, length};
    const double share = preparation.fit == Fit::Crop ? preparation.cropShare : 1;
    const double down = std::floor(height / share) / pixels.dim(0);
    const double across = std::floor(width / share) / pixels.dim(1);
    if (preparation.fit == Fit::Pad) {
      const auto resized = std::max<std::int64_t>(std::llround(pixels.dim(axis) * std::min(down, across)), 1);
      return {resized, -((length - resized) / 2), length};
    }
    const auto resized = std::max<std::int64_t>(pixels.dim(axis) * std::max(down, across) + 1e-6, length);
    return {resized, std::llrint((resized - length) / 2.0), length};
  };
  return resizeAxis(resizeAxis(pixels, 1, spanOf(1, width), preparation.filter), 0, spanOf(0, height),
                    preparation.filter);
}

}  // namespace ql
