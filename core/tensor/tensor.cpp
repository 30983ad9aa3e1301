#include "core/tensor/tensor.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"

namespace ql {

namespace {

/// Kernels walk the other axes of an empty tensor, and size their lists by them. So it is held to the
/// memory limit as if it had a byte in each place.
std::int64_t checkedSize(const Shape& shape) {
  const std::int64_t size = elementCount(shape);
  if (size > 0) return size;
  std::int64_t places = 1;
  for (const std::int64_t length : shape) places *= std::max<std::int64_t>(length, 1);
  if (places > memoryLimit()) requireMemory(places);
  return 0;
}

}  // namespace

constinit const Tensor::Body Tensor::kAbsent{};

Tensor::Tensor(DType type, Shape shape) : Tensor(type, std::move(shape), nullptr) {
  body_->data = allocate(byteSize());
}

Tensor::Tensor(DType type, Shape shape, std::shared_ptr<std::byte> data) {
  const std::int64_t size = checkedSize(shape);
  body_ = std::make_shared<Body>(Body{type, false, std::move(shape), size, std::move(data)});
}

Tensor Tensor::packed(DType type, Shape shape, const std::shared_ptr<const PackedRows>& rows) {
  auto* address = reinterpret_cast<std::byte*>(const_cast<PackedRows*>(rows.get()));
  Tensor tensor(type, std::move(shape), {rows, address});
  tensor.body_->packed = true;
  return tensor;
}

Tensor Tensor::zeros(DType type, Shape shape) {
  Tensor tensor(type, std::move(shape));
  std::memset(tensor.mutableBytes(), 0, tensor.byteSize());
  return tensor;
}

Tensor Tensor::filled(DType type, Shape shape, double value) {
  const Tensor element = cast(scalar(value), type);
  Tensor tensor(type, std::move(shape));
  visitStorage(type,
               [&]<class T>(T) { std::ranges::fill(tensor.mutableValues<T>(), element.values<T>()[0]); });
  return tensor;
}

Tensor Tensor::copyOf(DType type, const Shape& shape, const void* values, std::size_t count) {
  if (elementCount(shape) != count) fail("{} values do not fill shape {}", count, formatShape(shape));
  Tensor tensor(type, shape);
  if (count > 0) std::memcpy(tensor.mutableBytes(), values, tensor.byteSize());
  return tensor;
}

const std::shared_ptr<std::byte>& Tensor::plainData() const {
  if (body().packed) refuse("packed weights cannot be used in this place");
  return body().data;
}

void Tensor::requireStorage(DType storage) const {
  require(plainData() != nullptr, "a required input is missing");
  if (infoOf(type()).storage != storage)
    refuse("a tensor is {}, where {} is expected", nameOf(type()), nameOf(storage));
}

double Tensor::at(std::int64_t offset) const {
  require(offset >= 0 && offset < size(), "a tensor of {} values has no element {}", size(), offset);
  if (body().packed) return rowsOf(*this, offset / dim(-1), 1).at(offset % dim(-1));
  return visitStorage(type(), [&]<class T>(T) { return static_cast<double>(values<T>()[offset]); });
}

double Tensor::item() const {
  require(size() == 1, "one value is expected, but there are {}", size());
  return at(0);
}

Ints Tensor::toInts() const {
  const Tensor wide = cast(*this, DType::Int64);
  const auto elements = wide.values<std::int64_t>();
  return {elements.begin(), elements.end()};
}

std::vector<double> Tensor::toDoubles() const {
  const Tensor wide = cast(*this, DType::Float64);
  const auto elements = wide.values<double>();
  return {elements.begin(), elements.end()};
}

Tensor Tensor::reshaped(Shape shape) const {
  if (elementCount(shape) != size())
    fail("shape {} cannot become {}", formatShape(this->shape()), formatShape(shape));
  if (shape == this->shape()) return *this;
  if (body().packed) return cast(*this, type()).reshaped(std::move(shape));
  return {type(), std::move(shape), body().data};
}

Tensor Tensor::relabelled(DType type) const {
  requireStorage(infoOf(type).storage);
  return type == this->type() ? *this : Tensor(type, shape(), body().data);
}

Tensor Tensor::row(std::int64_t index) const {
  require(index >= 0 && index < dim(0), "index {} is outside an axis of length {}", index, dim(0));
  Shape ofRow = shape();
  ofRow[0] = 1;
  return {type(), std::move(ofRow), {plainData(), plainData().get() + index * (byteSize() / dim(0))}};
}

Tensor Tensor::clone() const { return copyOf(type(), shape(), bytes(), size()); }

bool identical(const Tensor& first, const Tensor& second) {
  if (!first || !second) return !first && !second;
  return first.type() == second.type() && first.shape() == second.shape() &&
         std::memcmp(first.bytes(), second.bytes(), first.byteSize()) == 0;
}

}  // namespace ql
