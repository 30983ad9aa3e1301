#include "core/kernels/spatial/window_taps.h"

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// [taps, window positions]: the offset within one channel, or -1 in the padding.
Tensor tapOffsets(const PlacedWindow& window) {
  Tensor table(DType::Int64, {elementCount(window.size), elementCount(window.output)});
  Ints tap(window.size.size());
  Ints position(window.size.size());
  for (std::int64_t& offset : table.mutableValues<std::int64_t>()) {
    offset = 0;
    for (std::size_t axis = 0; axis < tap.size() && offset >= 0; ++axis) {
      const std::int64_t at =
          position[axis] * window.strides[axis] + tap[axis] * window.dilations[axis] - window.before[axis];
      offset = at >= 0 && at < window.input[axis] ? offset * window.input[axis] + at : -1;
    }
    if (!nextIndex(position, window.output)) nextIndex(tap, window.size);
  }
  return table;
}

std::int64_t toColumnMajor(std::int64_t offset, const Shape& shape) {
  std::int64_t result = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    result = result * shape[axis] + offset % shape[axis];
  return result;
}

}  // namespace

Tensor maxPoolOffsets(const Tensor& x, const Window& window, bool columnMajor) {
  const PlacedWindow placed = placeWindow(window, spatialShapeOf(x.shape(), Layout::ChannelsFirst));
  const Tensor table = tapOffsets(placed);
  const auto offsets = table.values<std::int64_t>();
  const std::int64_t positions = table.dim(1);
  const std::int64_t area = elementCount(placed.input);
  const Tensor wide = cast(x, DType::Float64);
  Tensor result(DType::Int64, shapeIn(Layout::ChannelsFirst, x.dim(0), x.dim(1), placed.output));
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const std::int64_t start = i / positions * area;
    const double* channel = wide.values<double>().data() + start;
    std::int64_t best = -1;
    for (std::int64_t entry = i % positions; entry < offsets.size(); entry += positions) {
      if (offsets[entry] >= 0 && (best < 0 || channel[offsets[entry]] > channel[best])) best = offsets[entry];
    }
    result.mutableValues<std::int64_t>()[i] =
        start + (columnMajor && best >= 0 ? toColumnMajor(best, placed.input) : best);
  }
  return result;
}

Tensor columnsToImage(const Tensor& columns, const Window& window, const Shape& spatial) {
  const std::int64_t area = elementCount(spatial);
  const Tensor table = tapOffsets(placeWindow(window, spatial));
  if (columns.rank() != 3 || columns.dim(1) % table.dim(0) != 0 || columns.dim(2) != table.dim(1))
    fail("columns of shape {} do not fit an image of shape {}", formatShape(columns.shape()),
         formatShape(spatial));
  Tensor image = Tensor::zeros(
      DType::Float64, shapeIn(Layout::ChannelsFirst, columns.dim(0), columns.dim(1) / table.dim(0), spatial));
  const Tensor wide = cast(columns, DType::Float64);
  const double* source = wide.values<double>().data();
  for (std::int64_t start = 0; start < image.size(); start += area) {
    throwIfCancelled();
    double* channel = image.mutableValues<double>().data() + start;
    for (const std::int64_t offset : table.values<std::int64_t>()) {
      if (offset >= 0) channel[offset] += *source;
      ++source;
    }
  }
  return cast(image, columns.type());
}

}  // namespace ql
