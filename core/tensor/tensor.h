#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace ql {

class PackedRows;

/// A dense row-major array. Copies share their values, so only whoever made a tensor writes to it,
/// before handing it on. A default-constructed one is absent and tests false.
class Tensor {
 public:
  Tensor() = default;
  /// The values are not initialized.
  Tensor(DType type, Shape shape);
  /// Shares `data`, which must hold the storage of every element, suitably aligned.
  Tensor(DType type, Shape shape, std::shared_ptr<std::byte> data);

  /// Float weights that are too large to hold decoded. cast(), matmul(), gather() and packed_rows.h read
  /// them; whatever else needs their values throws.
  static Tensor packed(DType type, Shape shape, const std::shared_ptr<const PackedRows>& rows);
  static Tensor zeros(DType type, Shape shape);
  static Tensor filled(DType type, Shape shape, double value);
  template <class T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    return copyOf(dtypeOf<T>(), shape, values.data(), values.size());
  }
  template <class T>
  static Tensor list(const std::vector<T>& values) {
    return of<T>({std::ssize(values)}, values);
  }
  template <class T>
  static Tensor scalar(T value) {
    return copyOf(dtypeOf<T>(), {}, &value, 1);
  }

  explicit operator bool() const { return body().data != nullptr; }
  DType type() const { return body().type; }
  const Shape& shape() const { return body().shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  /// A negative axis counts from the end. Throws when there is no such axis.
  std::int64_t dim(std::int64_t axis) const { return shape()[resolveAxis(axis, shape().size())]; }
  std::int64_t size() const { return body().size; }
  std::int64_t byteSize() const { return size() * infoOf(type()).storageBytes; }
  bool sharesValues() const { return body_.use_count() > 1 || body().data.use_count() > 1; }
  /// Null unless it is packed.
  const PackedRows* packedRows() const {
    return body().packed ? reinterpret_cast<const PackedRows*>(body().data.get()) : nullptr;
  }

  /// These throw unless the tensor is present and held as T.
  template <class T>
  std::span<const T> values() const {
    requireStorage(dtypeOf<T>());
    return {reinterpret_cast<const T*>(body_->data.get()), static_cast<std::size_t>(body_->size)};
  }
  template <class T>
  std::span<T> mutableValues() {
    requireStorage(dtypeOf<T>());
    return {reinterpret_cast<T*>(body_->data.get()), static_cast<std::size_t>(body_->size)};
  }
  const std::byte* bytes() const { return plainData().get(); }
  std::byte* mutableBytes() { return plainData().get(); }

  /// Conveniences for small tensors of any type: parameters, shapes, axes.
  double at(std::int64_t offset) const;
  /// The only element; throws when there is not exactly one.
  double item() const;
  Ints toInts() const;
  std::vector<double> toDoubles() const;

  /// The same values under another shape. Throws when the counts differ.
  Tensor reshaped(Shape shape) const;
  /// The same values under another type with the same storage. Nothing is rounded.
  Tensor relabelled(DType type) const;
  /// Row `index` along axis 0, keeping that axis with length 1. Shares the values.
  Tensor row(std::int64_t index) const;
  Tensor clone() const;

 private:
  /// Shared by copies, so that the many places that hold a tensor, or none, take little room.
  struct Body {
    DType type = DType::Float32;
    bool packed = false;  ///< `data` then points at the PackedRows.
    Shape shape;
    std::int64_t size = 0;
    std::shared_ptr<std::byte> data;
  };
  static const Body kAbsent;

  const Body& body() const { return body_ ? *body_ : kAbsent; }
  static Tensor copyOf(DType type, const Shape& shape, const void* values, std::size_t count);
  void requireStorage(DType storage) const;
  const std::shared_ptr<std::byte>& plainData() const;

  std::shared_ptr<Body> body_;
};

using Tensors = std::vector<Tensor>;

/// Same type, shape and bits; two absent tensors are identical too.
bool identical(const Tensor& first, const Tensor& second);

}  // namespace ql
