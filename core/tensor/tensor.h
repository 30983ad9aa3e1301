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

  explicit operator bool() const { return data_ != nullptr; }
  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  /// A negative axis counts from the end. Throws when there is no such axis.
  std::int64_t dim(std::int64_t axis) const { return shape_[resolveAxis(axis, shape_.size())]; }
  std::int64_t size() const { return size_; }
  std::int64_t byteSize() const { return size_ * infoOf(type_).storageBytes; }
  bool sharesValues() const { return data_.use_count() > 1; }
  /// Null unless it is packed.
  const PackedRows* packedRows() const {
    return packed_ ? reinterpret_cast<const PackedRows*>(data_.get()) : nullptr;
  }

  /// These throw unless the tensor is present and held as T.
  template <class T>
  std::span<const T> values() const {
    requireStorage(dtypeOf<T>());
    return {reinterpret_cast<const T*>(data_.get()), static_cast<std::size_t>(size_)};
  }
  template <class T>
  std::span<T> mutableValues() {
    requireStorage(dtypeOf<T>());
    return {reinterpret_cast<T*>(data_.get()), static_cast<std::size_t>(size_)};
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
  static Tensor copyOf(DType type, const Shape& shape, const void* values, std::size_t count);
  void requireStorage(DType storage) const;
  const std::shared_ptr<std::byte>& plainData() const;

  DType type_ = DType::Float32;
  bool packed_ = false;  ///< `data_` then points at the PackedRows.
  Shape shape_;
  std::int64_t size_ = 0;
  std::shared_ptr<std::byte> data_;
};

using Tensors = std::vector<Tensor>;

/// Same type, shape and bits; two absent tensors are identical too.
bool identical(const Tensor& first, const Tensor& second);

}  // namespace ql
