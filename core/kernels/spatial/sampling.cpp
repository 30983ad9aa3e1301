#include "core/kernels/spatial/sampling.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Far outside any image, and safe to turn into an integer.
constexpr float kFar = 0x1p30F;
constexpr std::int64_t kMostSamplesAlongBin = 1 << 12;

float pinned(float position) { return std::isnan(position) ? kFar : std::clamp(position, -kFar, kFar); }

struct WeightedPoint {
  std::int64_t offset = 0;
  float weight = 1;
};
using WeightedPoints = std::vector<WeightedPoint>;

/// The element that stands for `index`, or -1 for a zero.
std::int64_t elementFor(std::int64_t index, std::int64_t length, const GridSampleOptions& options) {
  if (index >= 0 && index < length) return index;
  if (options.outside == Outside::Zeros) return -1;
  if (options.outside == Outside::Border || length == 1)
    return std::clamp<std::int64_t>(index, 0, length - 1);
  const std::int64_t period = options.alignCorners ? 2 * length - 2 : 2 * length;
  const std::int64_t phase = (index % period + period) % period;
  return phase < length ? phase : period - phase - (options.alignCorners ? 0 : 1);
}

/// Gives each tap so far one more axis, interpolated at `position`.
void extendTaps(WeightedPoints& taps, float position, std::int64_t length, const GridSampleOptions& options) {
  const int count = std::array{1, 2, 4}.at(static_cast<int>(options.interpolation));
  position = pinned(count == 1 ? std::rint(position) : position);
  const std::int64_t first = static_cast<std::int64_t>(std::floor(position)) - (count == 4 ? 1 : 0);
  const std::int64_t earlier = std::ssize(taps);
  for (std::int64_t index = first; index < first + count; ++index) {
    const std::int64_t element = elementFor(index, length, options);
    const double distance = std::abs(static_cast<double>(index) - position);
    const auto weight = static_cast<float>(count == 4 ? cubicWeight(distance, -0.75) : 1 - distance);
    for (std::int64_t i = 0; i < earlier && element >= 0; ++i)
      taps.push_back({taps[i].offset * length + element, taps[i].weight * weight});
  }
  taps.erase(taps.begin(), taps.begin() + earlier);
}

float weightedSum(const float* channel, const WeightedPoints& taps) {
  float sum = 0;
  for (const WeightedPoint& tap : taps) sum += tap.weight * channel[tap.offset];
  return sum;
}

void placeBilinear(WeightedPoints& taps, float y, float x, const Tensor& image, Outside outside) {
  taps.assign(1, {});
  extendTaps(taps, y, image.shape()[2], {.outside = outside});
  extendTaps(taps, x, image.shape()[3], {.outside = outside});
}

/// Calls `fillBin(image, corners, row, column, target)`, which writes one value for each channel, a bin count
/// apart.
template <class FillBin>
Tensor forEachBin(const Tensor& x, const Tensor& regions, const Ints& images, const RegionOptions& options,
                  FillBin fillBin) {
  if (x.rank() != 4 || x.size() == 0 || regions.size() != 4 * std::ssize(images)) {
    fail("regions of shape {} do not fit a tensor of shape {}", formatShape(regions.shape()),
         formatShape(x.shape()));
  }
  const Tensor source = toFloat(x);
  const Tensor corners = toFloat(regions);
  Tensor result =
      Tensor::zeros(DType::Float32, {std::ssize(images), x.dim(1), options.height, options.width});
  const std::int64_t bins = options.height * options.width;
  for (std::int64_t region = 0; region < images.size(); ++region) {
    const Tensor image = source.row(images[region]);
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      throwIfCancelled();
      const std::int64_t row = bin / options.width;
      fillBin(image, corners.values<float>().data() + 4 * region, static_cast<float>(row),
              static_cast<float>(bin % options.width),
              result.mutableValues<float>().data() + region * x.dim(1) * bins + bin);
    }
  }
  return cast(result, x.type());
}

/// The positions at which one bin is sampled along one axis.
std::vector<float> samplesOfBin(float begin, float end, float bin, std::int64_t bins,
                                const RegionOptions& options) {
  const float shift = options.halfPixel ? 0.5F : 0;
  const float start = begin * options.scale - shift;
  float extent = end * options.scale - shift - start;
  if (!options.halfPixel) extent = std::max(extent, 1.0F);
  const float size = extent / static_cast<float>(bins);
  const auto count =
      options.samples > 0 ? options.samples : static_cast<std::int64_t>(std::ceil(pinned(size)));
  require(count <= kMostSamplesAlongBin, "a region is far larger than its image");
  std::vector<float> positions;
  positions.reserve(std::max<std::int64_t>(count, 0));
  for (std::int64_t i = 0; i < count; ++i)
    positions.push_back(start + bin * size +
                        (static_cast<float>(i) + 0.5F) * size / static_cast<float>(count));
  return positions;
}

}  // namespace

Tensor gridSample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  const Shape spatial = spatialShapeOf(x.shape(), Layout::ChannelsFirst);
  const std::int64_t axes = std::ssize(spatial);
  const std::int64_t area = elementCount(spatial);
  if (grid.rank() != x.rank() || grid.dim(0) != x.dim(0) || grid.dim(-1) != axes || area == 0)
    fail("a grid of shape {} does not fit a tensor of shape {}", formatShape(grid.shape()),
         formatShape(x.shape()));
  if (axes > 3) refuse("sampling over {} axes is not supported", axes);
  const Shape output = spatialShapeOf(grid.shape(), Layout::ChannelsLast);
  const std::int64_t points = elementCount(output);
  const std::int64_t channels = x.dim(1);
  const Tensor source = toFloat(x);
  const Tensor coordinates = toFloat(grid);
  Tensor result(DType::Float32, shapeIn(Layout::ChannelsFirst, x.dim(0), channels, output));
  const float* values = source.values<float>().data();
  float* target = result.mutableValues<float>().data();
  WeightedPoints taps;
  for (std::int64_t point = 0; point < x.dim(0) * points; ++point) {
    taps.assign(1, {});
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const float share = coordinates.values<float>()[(point + 1) * axes - 1 - axis] + 1;
      const auto length = static_cast<float>(spatial[axis]);
      extendTaps(taps, options.alignCorners ? share / 2 * (length - 1) : (share * length - 1) / 2,
                 spatial[axis], options);
    }
    const std::int64_t firstPlane = point / points * channels;
    for (std::int64_t plane = firstPlane; plane < firstPlane + channels; ++plane)
      target[plane * points + point % points] = weightedSum(values + plane * area, taps);
  }
  return cast(result, x.type());
}

Tensor alignRegions(const Tensor& x, const Tensor& regions, const Ints& images,
                    const RegionOptions& options) {
  require(options.samples <= kMostSamplesAlongBin, "attribute '{}' is out of range", "sampling_ratio");
  WeightedPoints taps;
  const auto fillBin = [&](const Tensor& image, const float* corners, float row, float column,
                           float* target) {
    const std::vector<float> ys = samplesOfBin(corners[1], corners[3], row, options.height, options);
    const std::vector<float> xs = samplesOfBin(corners[0], corners[2], column, options.width, options);
    const Shape& shape = image.shape();
    const std::size_t count = ys.size() * xs.size();
    for (std::size_t sample = 0; sample < count; ++sample) {
      const float atY = ys[sample / xs.size()];
      const float atX = xs[sample % xs.size()];
      const auto height = static_cast<float>(shape[2]);
      const auto width = static_cast<float>(shape[3]);
      placeBilinear(taps, std::clamp(atY, 0.0F, height - 1), std::clamp(atX, 0.0F, width - 1), image,
                    Outside::Border);
      if (atY < -1 || atY > height || atX < -1 || atX > width) taps.assign(1, {0, 0});
      const float* channel = image.values<float>().data();
      for (std::int64_t c = 0; c < shape[1]; ++c, channel += shape[2] * shape[3]) {
        float& value = target[c * options.height * options.width];
        if (!options.maximum) {
          value += weightedSum(channel, taps) / static_cast<float>(count);
          continue;
        }
        // ONNX takes the largest weighted tap, and not the largest interpolated value.
        if (sample == 0) value = -HUGE_VALF;
        for (const WeightedPoint& tap : taps) value = std::max(value, tap.weight * channel[tap.offset]);
      }
    }
  };
  return forEachBin(x, regions, images, options, fillBin);
}

Tensor poolRegions(const Tensor& x, const Tensor& regions, const Ints& images, const RegionOptions& options) {
  const auto span = [&](float begin, float end, float bin, std::int64_t bins, std::int64_t length) {
    const float start = std::round(begin * options.scale);
    const float size = std::max(std::round(end * options.scale) - start + 1, 1.0F) / static_cast<float>(bins);
    const auto inside = [&](float at) { return std::clamp<std::int64_t>(pinned(at + start), 0, length); };
    return std::pair(inside(std::floor(bin * size)), inside(std::ceil((bin + 1) * size)));
  };
  const auto fillBin = [&](const Tensor& image, const float* corners, float row, float column,
                           float* target) {
    const Shape& shape = image.shape();
    const auto [top, bottom] = span(corners[1], corners[3], row, options.height, shape[2]);
    const auto [left, right] = span(corners[0], corners[2], column, options.width, shape[3]);
    for (std::int64_t c = 0; c < shape[1] && top < bottom && left < right; ++c) {
      float largest = -HUGE_VALF;
      for (std::int64_t y = top; y < bottom; ++y) {
        const auto line = image.values<float>().subspan((c * shape[2] + y) * shape[3] + left, right - left);
        largest = std::max(largest, std::ranges::max(line));
      }
      target[c * options.height * options.width] = largest;
    }
  };
  return forEachBin(x, regions, images, options, fillBin);
}

Tensor deformedColumns(const Tensor& x, const Tensor& offsets, const Tensor& mask, const Window& window,
                       std::int64_t offsetGroups) {
  if (x.rank() != 4) refuse("a deformable convolution is supported over two axes only");
  const PlacedWindow placed = placeWindow(window, spatialShapeOf(x.shape(), Layout::ChannelsFirst));
  const std::int64_t channels = x.dim(1);
  require(offsetGroups > 0 && offsetGroups <= channels && channels % offsetGroups == 0,
          "{} channels cannot form {} groups", channels, offsetGroups);
  const std::int64_t tapCount = elementCount(placed.size);
  const std::int64_t points = elementCount(placed.output);
  const Shape moves{x.dim(0), offsetGroups, tapCount, placed.output[0], placed.output[1]};
  const Tensor shifts = toFloat(offsets).reshaped({elementCount(moves), 2});
  const Tensor weights = mask ? toFloat(mask).reshaped(moves) : Tensor::filled(DType::Float32, moves, 1);
  const Tensor source = toFloat(x);
  Tensor columns(DType::Float32,
                 shapeIn(Layout::ChannelsFirst, x.dim(0), elementCount({channels, tapCount}), placed.output));
  const std::int64_t perGroup = channels / offsetGroups;
  WeightedPoints taps;
  Ints index(moves.size());
  for (std::int64_t move = 0; move < weights.size(); ++move, nextIndex(index, moves)) {
    const std::int64_t tap = index[2];
    const std::int64_t point = move % points;
    const auto along = [&](int axis, std::int64_t step) {
      const std::int64_t plain =
          index[3 + axis] * placed.strides[axis] + step * placed.dilations[axis] - placed.before[axis];
      return static_cast<float>(plain) + shifts.values<float>()[(move / points * 2 + axis) * points + point];
    };
    placeBilinear(taps, along(0, tap / placed.size[1]), along(1, tap % placed.size[1]), x, Outside::Zeros);
    const std::int64_t firstPlane = index[0] * channels + index[1] * perGroup;
    for (std::int64_t plane = firstPlane; plane < firstPlane + perGroup; ++plane) {
      const float* channel = source.values<float>().data() + plane * placed.input[0] * placed.input[1];
      columns.mutableValues<float>()[(plane * tapCount + tap) * points + point] =
          weightedSum(channel, taps) * weights.values<float>()[move];
    }
  }
  return columns;
}

}  // namespace ql
