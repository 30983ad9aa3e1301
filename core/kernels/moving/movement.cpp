#include "core/kernels/moving/movement.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/base/error.h"
#include "core/kernels/moving/strided.h"
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"
#include "core/tensor/transposition.h"

namespace ql {
namespace {

template <std::size_t Width>
void copyRuns(const std::byte* source, std::byte* target, const Shape& shape, const Ints& strides) {
  if (shape.size() == 2 && strides[0] == 1 && strides[1] > 1)
    return copyTransposed<Width>(source, strides[1], target, shape[1], shape[0], shape[1]);
  constexpr auto kWidth = static_cast<std::int64_t>(Width);
  shareOutRuns<1>(shape, {strides}, [&](const Run<1>& run) {
    const std::byte* from = source + run.offsets[0] * kWidth;
    std::byte* to = target + run.start * kWidth;
    const std::int64_t step = run.steps[0];
    const std::int64_t length = run.length;
    if (step == 1) {
      std::memcpy(to, from, length * kWidth);
    } else {
      for (std::int64_t i = 0; i < length; ++i) std::memcpy(to + i * kWidth, from + i * step * kWidth, Width);
    }
  });
}

Ints identityOrder(int rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Where a padded position reads from, for the modes that repeat the tensor's own elements.
std::int64_t paddedSource(std::int64_t position, std::int64_t length, PadMode mode) {
  const auto wrapped = [position](std::int64_t period) { return (position % period + period) % period; };
  if (mode == PadMode::Edge || length == 1) return std::clamp<std::int64_t>(position, 0, length - 1);
  if (mode == PadMode::Wrap) return wrapped(length);
  const std::int64_t period = mode == PadMode::Reflect ? 2 * length - 2 : 2 * length;
  const std::int64_t phase = wrapped(period);
  if (phase < length) return phase;
  return mode == PadMode::Reflect ? period - phase : period - 1 - phase;
}

Tensor padAxis(const Tensor& x, int axis, std::int64_t before, std::int64_t after, PadMode mode,
               const Tensor& value) {
  const std::int64_t length = x.dim(axis);
  if (mode != PadMode::Constant) {
    require(length > 0, "an empty axis has nothing to pad with");
    Tensor sources(DType::Int64, {before + length + after});
    std::int64_t position = -before;
    for (std::int64_t& source : sources.mutableValues<std::int64_t>())
      source = paddedSource(position++, length, mode);
    return gather(x, sources, axis);
  }
  const auto border = [&](std::int64_t width) {
    Shape shape = x.shape();
    shape[axis] = width;
    return value ? broadcastTo(cast(value, x.type()).reshaped({}), shape) : Tensor::zeros(x.type(), shape);
  };
  return concat({border(before), x, border(after)}, axis);
}

/// The transpose that brings output channels first, and input channels second.
Ints outputMajorOrder(WeightLayout layout, int rank) {
  using enum WeightLayout;
  require(rank >= (layout == IO || layout == OI ? 1 : 3), "weights of rank {} do not fit this operator",
          rank);
  const int last = rank - 1;
  Ints order;
  // clang-format off
  switch (layout) {
    case OIHW: case OI: break;
    case OHWI: order = {0, last}; break;
    case HWIO: order = {last, last - 1}; break;
    case IOHW: order = {1, 0}; break;
    case HWOI: case DepthwiseHWCM: order = {last - 1, last}; break;
    case Depthwise1HWO: case IO: order = {last}; break;
  }
  // clang-format on
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return order;
}

}  // namespace

Tensor copyStrided(const Tensor& x, const Shape& shape, const Ints& strides, std::int64_t offset) {
  require(static_cast<bool>(x), "a required input is missing");
  Tensor result(x.type(), shape);
  if (result.size() == 0) return result;
  visitStorage(x.type(), [&]<class T>(T) {
    copyRuns<sizeof(T)>(x.bytes() + offset * sizeof(T), result.mutableBytes(), shape, strides);
  });
  return result;
}

Tensor transpose(const Tensor& x, const Ints& order) {
  require(std::ranges::is_permutation(order, identityOrder(x.rank())),
          "the order {} does not fit a tensor of rank {}", formatShape(order), x.rank());
  const Ints own = stridesOf(x.shape());
  Shape shape;
  Ints strides;
  Ints longAxes;
  for (const std::int64_t axis : order) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(own[axis]);
    if (shape.back() != 1) longAxes.push_back(axis);
  }
  return std::ranges::is_sorted(longAxes) ? x.reshaped(shape) : copyStrided(x, shape, strides);
}

Ints orderFor(Layout target, int rank) {
  Ints order = identityOrder(rank);
  if (rank > 2)
    std::rotate(order.begin() + 1, target == Layout::ChannelsLast ? order.begin() + 2 : order.end() - 1,
                order.end());
  return order;
}

Tensor convertLayout(const Tensor& x, Layout from, Layout to) {
  return from == to ? x : transpose(x, orderFor(to, x.rank()));
}

Tensor reshape(const Tensor& x, Shape shape) {
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    const std::int64_t others = elementCount(shape);
    *free = others == 0 ? 0 : x.size() / others;
  }
  return x.reshaped(std::move(shape));
}

Tensor squeeze(const Tensor& x, const Ints& axes) {
  std::vector<bool> dropped(x.rank(), axes.empty());
  for (const std::int64_t axis : axes) {
    require(x.dim(axis) == 1, "axis {} has length {}, and cannot be squeezed", axis, x.dim(axis));
    dropped[resolveAxis(axis, x.rank())] = true;
  }
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!dropped[axis] || x.dim(axis) != 1) shape.push_back(x.dim(axis));
  }
  return x.reshaped(shape);
}

Tensor unsqueeze(const Tensor& x, const Ints& axes) {
  Shape shape(x.rank() + axes.size(), -1);
  for (const std::int64_t axis : axes) {
    std::int64_t& length = shape[resolveAxis(axis, shape.size())];
    require(length == -1, "axis {} is named twice", axis);
    length = 1;
  }
  auto next = x.shape().begin();
  for (std::int64_t& length : shape) length = length == -1 ? *next++ : length;
  return x.reshaped(shape);
}

Tensor broadcastTo(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : copyStrided(x, shape, broadcastStrides(x.shape(), shape));
}

Tensor tile(const Tensor& x, const Ints& repeats) {
  require(repeats.size() == x.rank(), "{} values are given for {} axes", repeats.size(), x.rank());
  Tensor result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const AxisSplit parts(result.shape(), axis);
    const std::int64_t block = parts.length * parts.inner;
    Shape shape = result.shape();
    shape[axis] = elementCount({shape[axis], repeats[axis]});
    result = broadcastTo(result.reshaped({parts.outer, 1, block}), {parts.outer, repeats[axis], block})
                 .reshaped(shape);
  }
  return result;
}

Tensor slice(const Tensor& x, const std::vector<SliceRange>& ranges) {
  require(ranges.size() <= x.rank(), "{} values are given for {} axes", ranges.size(), x.rank());
  Shape shape = x.shape();
  Ints strides = stridesOf(shape);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    const std::int64_t length = shape[axis];
    require(ranges[axis].step != 0, "a slice cannot have a step of zero");
    const std::int64_t step = std::clamp(ranges[axis].step, -length - 1, length + 1);
    const auto pulledIn = [&](std::int64_t position) {
      const std::int64_t lowest = step > 0 ? 0 : -1;
      return std::clamp(position < 0 ? position + length : position, lowest, lowest + length);
    };
    const std::int64_t begin = pulledIn(ranges[axis].begin);
    const std::int64_t span = (pulledIn(ranges[axis].end) - begin) * (step > 0 ? 1 : -1);
    shape[axis] = span <= 0 ? 0 : (span - 1) / std::abs(step) + 1;
    offset += begin * strides[axis];
    strides[axis] *= step;
  }
  return copyStrided(x, shape, strides, offset);
}

Tensor sliceAxis(const Tensor& x, std::int64_t axis, std::int64_t begin, std::int64_t end) {
  std::vector<SliceRange> ranges(resolveAxis(axis, x.rank()) + 1);
  ranges.back() = {.begin = begin, .end = end};
  return slice(x, ranges);
}

Tensor concat(const Tensors& parts, std::int64_t axis) {
  require(!parts.empty() && std::ranges::all_of(parts, &Tensor::operator bool),
          "a required input is missing");
  const int joined = resolveAxis(axis, parts[0].rank());
  Shape shape = parts[0].shape();
  shape[joined] = 0;
  for (const Tensor& part : parts) {
    Shape expected = shape;
    expected[joined] = part.dim(joined);
    if (part.shape() != expected || infoOf(part.type()).storage != infoOf(parts[0].type()).storage) {
      fail("{} {} and {} {} cannot be joined along axis {}", nameOf(parts[0].type()),
           formatShape(parts[0].shape()), nameOf(part.type()), formatShape(part.shape()), axis);
    }
    shape[joined] += part.dim(joined);
  }
  Tensor result(parts[0].type(), shape);
  const std::int64_t outer = result.size() == 0 ? 0 : productOf(shape, 0, joined);
  std::byte* target = result.mutableBytes();
  for (std::int64_t row = 0; row < outer; ++row) {
    for (const Tensor& part : parts) {
      const std::int64_t bytes = part.byteSize() / outer;
      target = std::copy_n(part.bytes() + row * bytes, bytes, target);
    }
  }
  return result;
}

Tensors split(const Tensor& x, std::int64_t axis, const Ints& lengths) {
  Tensors parts;
  std::int64_t begin = 0;
  for (const std::int64_t length : lengths) {
    if (length < 0 || length > x.dim(axis) - begin) break;
    parts.push_back(sliceAxis(x, axis, begin, begin + length));
    begin += length;
  }
  require(parts.size() == lengths.size() && begin == x.dim(axis),
          "an axis of length {} cannot be split into {}", x.dim(axis), formatShape(lengths));
  return parts;
}

Tensor gather(const Tensor& x, const Tensor& indices, std::int64_t axis, int batchDims) {
  const int along = resolveAxis(axis, x.rank());
  require(batchDims >= 0 && batchDims <= along && batchDims <= indices.rank() &&
              std::equal(x.shape().begin(), x.shape().begin() + batchDims, indices.shape().begin()),
          "the batch axes of {} and {} do not agree", formatShape(x.shape()), formatShape(indices.shape()));
  Shape shape(x.shape().begin(), x.shape().begin() + along);
  shape.insert(shape.end(), indices.shape().begin() + batchDims, indices.shape().end());
  shape.insert(shape.end(), x.shape().begin() + along + 1, x.shape().end());
  const PackedRows* packed = x.packedRows();
  if (packed != nullptr && (x.rank() != 2 || along != 0)) return gather(toFloat(x), indices, axis, batchDims);
  Tensor result(packed != nullptr ? DType::Float32 : x.type(), shape);
  if (result.size() == 0) return result;

  const auto [outer, length, inner] = AxisSplit(x.shape(), along);
  const Ints positions = indices.toInts();
  const std::int64_t batches = productOf(x.shape(), 0, batchDims);
  const std::int64_t perBatch = indices.size() / batches;
  const std::int64_t bytes = inner * infoOf(x.type()).storageBytes;
  std::byte* target = result.mutableBytes();
  for (std::int64_t row = 0; row < outer; ++row) {
    for (const std::int64_t index :
         std::span(positions).subspan(row / (outer / batches) * perBatch, perBatch)) {
      require(index >= -length && index < length, "index {} is outside an axis of length {}", index, length);
      const std::int64_t source = row * length + (index < 0 ? index + length : index);
      if (packed != nullptr) {
        packed->decode(source, 1, reinterpret_cast<float*>(target));
      } else {
        std::copy_n(x.bytes() + source * bytes, bytes, target);
      }
      target += bytes;
    }
  }
  return result;
}

Tensor pad(const Tensor& x, const Ints& before, const Ints& after, PadMode mode, const Tensor& value) {
  require(before.size() == x.rank() && after.size() == x.rank(), "{} values are given for {} axes",
          before.size(), x.rank());
  Tensor result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto amount = [](std::int64_t given) {
      return std::clamp<std::int64_t>(given, INT32_MIN, INT32_MAX);
    };
    // A cut that is longer than the axis goes on into the padding at the other end.
    const std::int64_t front =
        amount(before[axis]) + std::min<std::int64_t>(amount(after[axis]) + x.dim(axis), 0);
    const std::int64_t back =
        amount(after[axis]) + std::min<std::int64_t>(amount(before[axis]) + x.dim(axis), 0);
    if (front < 0 || back < 0) {
      result = sliceAxis(result, axis, std::max<std::int64_t>(-front, 0), back < 0 ? back : INT64_MAX);
    }
    if (front > 0 || back > 0) {
      result = padAxis(result, axis, std::max<std::int64_t>(front, 0), std::max<std::int64_t>(back, 0), mode,
                       value);
    }
  }
  return result;
}

Tensor toOutputMajor(const Tensor& weights, WeightLayout layout) {
  if (weights.packedRows() != nullptr && layout == WeightLayout::OI) return weights;
  Tensor ordered = transpose(weights, outputMajorOrder(layout, weights.rank()));
  if (layout != WeightLayout::DepthwiseHWCM) return ordered;
  Shape shape = ordered.shape();
  shape[0] *= shape[1];
  shape[1] = 1;
  return ordered.reshaped(shape);
}

Tensor fromOutputMajor(const Tensor& weights, WeightLayout layout, const Shape& shape) {
  if (weights.packedRows() != nullptr && layout == WeightLayout::OI) return weights.reshaped(shape);
  if (weights.packedRows() != nullptr && layout == WeightLayout::IO && shape.size() == 2)
    return viewOfColumns(weights);
  const Ints order = outputMajorOrder(layout, static_cast<int>(shape.size()));
  Shape ordered;
  Ints inverse(order.size());
  for (const std::int64_t axis : order) {
    inverse[axis] = std::ssize(ordered);
    ordered.push_back(shape[axis]);
  }
  return transpose(weights.reshaped(ordered), inverse);
}

}  // namespace ql
