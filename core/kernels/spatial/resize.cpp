#include "core/kernels/spatial/resize.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/arithmetic/unary.h"
#include "core/kernels/moving/movement.h"

namespace ql {
namespace {

/// In float32, as runtimes have it: that decides on which side of a tie a position falls.
float sourcePosition(std::int64_t index, std::int64_t inputLength, const ResizedAxis& axis,
                     Coordinates coordinates) {
  const auto i = static_cast<float>(index);
  const auto last = static_cast<float>(inputLength - 1);
  const auto scale = static_cast<float>(axis.scale);
  const auto exactLength = static_cast<float>(axis.scale * static_cast<double>(inputLength));
  const float halfPixel = (i + 0.5F) / scale - 0.5F;
  const bool single = axis.length == 1;
  switch (coordinates) {
    case Coordinates::HalfPixel:
      return halfPixel;
    case Coordinates::HalfPixelSymmetric:
      return halfPixel + (last + 1) / 2 * (1 - static_cast<float>(axis.length) / exactLength);
    case Coordinates::PytorchHalfPixel:
      return single ? 0 : halfPixel;
    case Coordinates::AlignCorners:
      return single ? 0 : i * last / (exactLength - 1);
    case Coordinates::Asymmetric:
      return i / scale;
    case Coordinates::PixelCentre:
      return (i + 0.5F) / scale;
    default:
      const double share = single ? 0.5 : i / (static_cast<double>(exactLength) - 1);
      return static_cast<float>((axis.cropBegin + share * (axis.cropEnd - axis.cropBegin)) * last);
  }
}

Tensor nearestAlong(const Tensor& x, int axis, std::span<const float> positions, NearestRule rule) {
  Tensor sources(DType::Int64, {std::ssize(positions)});
  std::ranges::transform(positions, sources.mutableValues<std::int64_t>().begin(), [&](double position) {
    if (rule == NearestRule::RoundTieDown) position -= 0.5;
    if (rule == NearestRule::RoundTieUp) position += 0.5;
    const bool up = rule == NearestRule::RoundTieDown || rule == NearestRule::Ceil;
    const auto whole = static_cast<std::int64_t>(up ? std::ceil(position) : std::floor(position));
    return std::clamp<std::int64_t>(whole, 0, x.dim(axis) - 1);
  });
  return gather(x, sources, axis);
}

struct Tap {
  std::int64_t source;
  double weight;
};

std::vector<Tap> tapsAround(double position, std::int64_t length, double scale,
                            const ResizeOptions& options) {
  const bool cubic = options.interpolation == Interpolation::Cubic;
  const double squeeze = options.antialias ? std::clamp(scale, 1 / static_cast<double>(length), 1.0) : 1;
  const double radius = (cubic ? 2 : 1) / squeeze;
  std::vector<Tap> taps;
  double total = 0;
  const auto last = static_cast<std::int64_t>(std::floor(position + radius));
  for (auto source = static_cast<std::int64_t>(std::ceil(position - radius)); source <= last; ++source) {
    const double distance = std::abs(static_cast<double>(source) - position) * squeeze;
    const double weight = cubic ? cubicWeight(distance, options.cubicCoefficient) : 1 - distance;
    const std::int64_t inside = std::clamp<std::int64_t>(source, 0, length - 1);
    if (weight == 0 || (options.excludeOutside && inside != source)) continue;
    taps.push_back({inside, weight});
    total += weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

template <class T>
Tensor interpolateAlong(const Tensor& x, const ResizedAxis& axis, std::span<const float> positions,
                        const ResizeOptions& options) {
  const auto [outer, length, inner] = AxisSplit(x.shape(), axis.axis);
  Shape shape = x.shape();
  shape[axis.axis] = axis.length;
  Tensor result = Tensor::zeros(x.type(), shape);
  requireMemory(axis.length * static_cast<std::int64_t>(sizeof(std::vector<Tap>) + 4 * sizeof(Tap)));
  std::vector<std::vector<Tap>> allTaps;
  for (const float position : positions) allTaps.push_back(tapsAround(position, length, axis.scale, options));
  const T* source = x.values<T>().data();
  T* target = result.mutableValues<T>().data();
  for (std::int64_t row = 0; row < outer; ++row, source += length * inner) {
    for (const std::vector<Tap>& taps : allTaps) {
      for (const Tap& tap : taps) {
        const auto weight = static_cast<T>(tap.weight);
        const T* line = source + tap.source * inner;
        for (std::int64_t i = 0; i < inner; ++i) target[i] += weight * line[i];
      }
      target += inner;
    }
  }
  return result;
}

Tensor resizeAlong(const Tensor& x, const ResizedAxis& axis, std::span<const float> positions,
                   const ResizeOptions& options) {
  bool unchanged = axis.length == x.dim(axis.axis);
  for (std::int64_t i = 0; i < axis.length && unchanged; ++i)
    unchanged = positions[i] == static_cast<float>(i);
  if (unchanged) return x;
  if (options.interpolation == Interpolation::Nearest)
    return nearestAlong(x, axis.axis, positions, options.nearest);
  return x.type() == DType::Float64 ? interpolateAlong<double>(x, axis, positions, options)
                                    : interpolateAlong<float>(x, axis, positions, options);
}

}  // namespace

double cubicWeight(double distance, double a) {
  const double d = std::abs(distance);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

Tensor resize(const Tensor& x, const std::vector<ResizedAxis>& axes, const ResizeOptions& options) {
  if (options.interpolation != Interpolation::Nearest && !isFloat(x.type())) {
    const Tensor rounded = unary(UnaryOp::Round, resize(cast(x, DType::Float64), axes, options));
    const DTypeInfo& info = infoOf(x.type());
    return cast(clamp(rounded, Tensor::scalar(info.lowest), Tensor::scalar(info.highest)), x.type());
  }
  Shape shape = x.shape();
  std::set<int> seen;
  for (const ResizedAxis& axis : axes) {
    const int index = resolveAxis(axis.axis, shape.size());
    require(seen.insert(index).second, "axis {} is listed twice", index);
    shape[index] = axis.length;
  }
  if (elementCount(shape) == 0) return {x.type(), shape};
  require(x.size() > 0, "an empty tensor cannot be resized");
  requireMemory(elementCount(shape) * infoOf(x.type()).storageBytes);

  Tensor result = x;
  Tensor outside = Tensor::zeros(DType::Bool, {});
  for (ResizedAxis axis : axes) {
    throwIfCancelled();
    axis.axis = resolveAxis(axis.axis, shape.size());
    const std::int64_t length = result.dim(axis.axis);
    if (axis.scale == 0) axis.scale = static_cast<double>(axis.length) / static_cast<double>(length);
    Tensor places(DType::Float32, {axis.length});
    Tensor beyond(DType::Bool, {axis.length});
    const auto positions = places.mutableValues<float>();
    const auto end = static_cast<float>(length);
    for (std::int64_t i = 0; i < axis.length; ++i) {
      const float position = sourcePosition(i, length, axis, options.coordinates);
      beyond.mutableValues<std::uint8_t>()[i] = position >= 0 && position <= end - 1 ? 0 : 1;
      positions[i] = std::isnan(position) ? 0 : std::clamp(position, -1.0F, end);
    }
    result = resizeAlong(result, axis, positions, options);
    if (options.coordinates == Coordinates::CropAndResize)
      outside = binary(BinaryOp::Max, outside, alongAxis(beyond, axis.axis, x.rank()));
  }
  if (options.coordinates != Coordinates::CropAndResize) return result;
  return select(outside, Tensor::filled(x.type(), {}, options.extrapolation), result);
}

}  // namespace ql
