#include "core/kernels/moving/indexing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/kernels/moving/movement.h"

namespace ql {
namespace {

std::int64_t resolveIndex(std::int64_t index, std::int64_t length) {
  require(index >= -length && index < length, "index {} is outside an axis of length {}", index, length);
  return index < 0 ? index + length : index;
}

/// Rows of x, once it is seen as the matrix `view`, and the shape that they have together.
struct Selection {
  Tensor rows;
  Shape view;
  Shape shape;
};

[[noreturn]] void failOnIndices(const Tensor& indices, const Tensor& x) {
  fail("indices of shape {} do not fit a tensor of shape {}", formatShape(indices.shape()),
       formatShape(x.shape()));
}

Selection selectElements(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  const int along = resolveAxis(axis, x.rank());
  if (indices.rank() != x.rank()) failOnIndices(indices, x);
  for (int other = 0; other < x.rank(); ++other) {
    if (other != along && indices.dim(other) > x.dim(other)) failOnIndices(indices, x);
  }
  Tensor rows = cast(indices, DType::Int64).clone();
  std::int64_t* row = rows.mutableValues<std::int64_t>().data();
  Ints strides = stridesOf(x.shape());
  const std::int64_t step = std::exchange(strides[along], 0);
  const std::int64_t length = x.dim(along);
  forEachRun<1>(indices.shape(), {strides}, [&](const Run<1>& run) {
    for (std::int64_t i = 0; i < run.length; ++i, ++row)
      *row = run.offsets[0] + i * run.steps[0] + resolveIndex(*row, length) * step;
  });
  return {rows, {x.size(), 1}, indices.shape()};
}

Selection selectSlices(const Tensor& x, const Tensor& indices, std::int64_t batchDims) {
  const std::int64_t depth = indices.dim(-1);
  if (batchDims < 0 || batchDims >= indices.rank() || batchDims + depth > x.rank() ||
      !std::equal(x.shape().begin(), x.shape().begin() + batchDims, indices.shape().begin()))
    failOnIndices(indices, x);
  const std::int64_t end = batchDims + depth;
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  Tensor rows(DType::Int64, shape);
  const std::int64_t perBatch = productOf(shape, batchDims, shape.size());
  const Tensor coordinates = cast(indices, DType::Int64);
  const std::int64_t* coordinate = coordinates.values<std::int64_t>().data();
  std::int64_t count = 0;
  for (std::int64_t& row : rows.mutableValues<std::int64_t>()) {
    row = count++ / perBatch;
    for (std::int64_t axis = batchDims; axis < end; ++axis)
      row = row * x.shape()[axis] + resolveIndex(*coordinate++, x.shape()[axis]);
  }
  shape.insert(shape.end(), x.shape().begin() + end, x.shape().end());
  return {rows, {productOf(x.shape(), 0, end), productOf(x.shape(), end, x.rank())}, shape};
}

Tensor read(const Tensor& x, const Selection& selection) {
  return gather(x.reshaped(selection.view), reshape(selection.rows, {-1}), 0).reshaped(selection.shape);
}

template <class T>
Tensor combineRows(const Tensor& x, const Selection& selection, const Tensor& updates, BinaryOp op) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  Tensor result = cast(x, dtypeOf<T>()).clone();
  const Tensor wide = cast(updates, dtypeOf<T>());
  const T* update = wide.values<T>().data();
  const std::int64_t width = selection.view[1];
  for (const std::int64_t row : selection.rows.values<std::int64_t>()) {
    for (T& value : result.mutableValues<T>().subspan(row * width, width)) {
      if (op == BinaryOp::Add) value = static_cast<Wrapping>(value) + static_cast<Wrapping>(*update);
      if (op == BinaryOp::Mul) value = static_cast<Wrapping>(value) * static_cast<Wrapping>(*update);
      if (op == BinaryOp::Min) value = std::min(value, *update);
      if (op == BinaryOp::Max) value = std::max(value, *update);
      ++update;
    }
  }
  return cast(result, x.type());
}

Tensor write(const Tensor& x, const Selection& selection, const Tensor& updates,
             std::optional<BinaryOp> combine) {
  if (updates.shape() != selection.shape) {
    fail("updates of shape {} are given for places of shape {}", formatShape(updates.shape()),
         formatShape(selection.shape));
  }
  if (combine) {
    return isFloat(x.type()) ? combineRows<double>(x, selection, updates, *combine)
                             : combineRows<std::int64_t>(x, selection, updates, *combine);
  }
  Tensor result = x.clone();
  const Tensor source = cast(updates, x.type());
  const std::int64_t bytes = selection.view[1] * infoOf(x.type()).storageBytes;
  const std::byte* update = source.bytes();
  for (const std::int64_t row : selection.rows.values<std::int64_t>()) {
    std::memcpy(result.mutableBytes() + row * bytes, update, bytes);
    update += bytes;
  }
  return result;
}

/// int64 keys that sort as the values do. Floats compare by their bits, which gives NaN a place too.
Tensor sortKeys(const Tensor& x) {
  if (!isFloat(x.type())) {
    const Tensor wide = cast(x, DType::Int64);
    return x.type() == DType::UInt64 ? binary(BinaryOp::Add, wide, Tensor::scalar(INT64_MIN)) : wide;
  }
  const Tensor wide = cast(x, DType::Float64);
  Tensor keys(DType::Int64, x.shape());
  std::ranges::transform(wide.values<double>(), keys.mutableValues<std::int64_t>().begin(), [](double value) {
    const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
    return value < 0 ? -magnitude : magnitude;
  });
  return keys;
}

Ints firstNumbers(std::int64_t count) {
  requireMemory(count * static_cast<std::int64_t>(sizeof(std::int64_t)));
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), std::int64_t{0});
  return numbers;
}

template <class T>
Tensor cumulateAs(BinaryOp op, const Tensor& x, int axis, bool exclusive, bool reverse) {
  const auto [outer, length, inner] = AxisSplit(x.shape(), axis);
  Tensor result = cast(x, dtypeOf<T>()).clone();
  for (std::int64_t line = 0; length > 0 && line < outer * inner; ++line) {
    T* values = result.mutableValues<T>().data() + line / inner * length * inner + line % inner;
    T total = op == BinaryOp::Add ? 0 : 1;
    for (std::int64_t k = 0; k < length; ++k) {
      T& value = values[(reverse ? length - 1 - k : k) * inner];
      const T before = total;
      total = op == BinaryOp::Add ? total + value : total * value;
      value = exclusive ? before : total;
    }
  }
  return cast(result, x.type());
}

}  // namespace

Tensor gatherElements(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  return read(x, selectElements(x, indices, axis));
}

Tensor gatherSlices(const Tensor& x, const Tensor& indices, std::int64_t batchDims) {
  return read(x, selectSlices(x, indices, batchDims));
}

Tensor scatterElements(const Tensor& x, const Tensor& indices, const Tensor& updates, std::int64_t axis,
                       std::optional<BinaryOp> combine) {
  return write(x, selectElements(x, indices, axis), updates, combine);
}

Tensor scatterSlices(const Tensor& x, const Tensor& indices, const Tensor& updates,
                     std::optional<BinaryOp> combine) {
  return write(x, selectSlices(x, indices, 0), updates, combine);
}

Tensor topPositions(const Tensor& x, std::int64_t k, std::int64_t axis, bool largest) {
  const int along = resolveAxis(axis, x.rank());
  const AxisSplit parts(x.shape(), along);
  require(k >= 0 && k <= parts.length, "{} elements cannot be taken from an axis of length {}", k,
          parts.length);
  Shape shape = x.shape();
  shape[along] = k;
  Tensor result(DType::Int64, shape);
  const Tensor keys = sortKeys(x);
  const std::int64_t inner = parts.inner;
  for (std::int64_t line = 0; k > 0 && line < parts.outer * inner; ++line) {
    throwIfCancelled();
    const std::int64_t* key =
        keys.values<std::int64_t>().data() + line / inner * parts.length * inner + line % inner;
    Ints order = firstNumbers(parts.length);
    std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](std::int64_t a, std::int64_t b) {
      return key[a * inner] == key[b * inner] ? a < b : (key[a * inner] > key[b * inner]) == largest;
    });
    std::int64_t* target =
        result.mutableValues<std::int64_t>().data() + line / inner * k * inner + line % inner;
    for (std::int64_t i = 0; i < k; ++i) target[i * inner] = order[i];
  }
  return result;
}

Tensor nonZeroCoordinates(const Tensor& x) {
  const Tensor flags = cast(x, DType::Bool);
  const auto set = flags.values<std::uint8_t>();
  Tensor result(DType::Int64, {x.size() - std::ranges::count(set, 0), x.rank()});
  auto target = result.mutableValues<std::int64_t>().begin();
  Ints index(x.rank());
  for (const std::uint8_t flag : set) {
    if (flag != 0) target = std::ranges::copy(index, target).out;
    nextIndex(index, x.shape());
  }
  return result;
}

UniqueRows uniqueRows(const Tensor& matrix, bool sorted) {
  const Tensor keys = sortKeys(matrix);
  const std::int64_t width = matrix.dim(1);
  const auto before = [&, all = keys.values<std::int64_t>()](std::int64_t a, std::int64_t b) {
    return std::ranges::lexicographical_compare(all.subspan(a * width, width), all.subspan(b * width, width));
  };
  Ints order = firstNumbers(matrix.dim(0));
  std::ranges::stable_sort(order, before);
  UniqueRows unique{.inverse = Ints(order.size())};
  for (const std::int64_t row : order) {
    if (unique.first.empty() || before(unique.first.back(), row)) unique.first.push_back(row);
    unique.inverse[row] = unique.first.back();
  }
  if (!sorted) std::ranges::sort(unique.first);
  Ints& rankOfFirst = order;
  for (std::int64_t rank = 0; rank < unique.first.size(); ++rank) rankOfFirst[unique.first[rank]] = rank;
  unique.counts.resize(unique.first.size());
  for (std::int64_t& entry : unique.inverse) {
    entry = rankOfFirst[entry];
    ++unique.counts[entry];
  }
  return unique;
}

Tensor cumulate(BinaryOp op, const Tensor& x, std::int64_t axis, bool exclusive, bool reverse) {
  const int along = resolveAxis(axis, x.rank());
  return isFloat(x.type()) ? cumulateAs<double>(op, x, along, exclusive, reverse)
                           : cumulateAs<std::uint64_t>(op, x, along, exclusive, reverse);
}

}  // namespace ql
