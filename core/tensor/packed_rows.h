#pragma once

#include <functional>

#include "core/tensor/tensor.h"

namespace ql {

/// Weights that stay in their file's packing, as rows along the last axis. See Tensor::packed().
class PackedRows {
 public:
  virtual ~PackedRows() = default;
  /// Writes the real values of so many rows. Any thread may call.
  virtual void decode(std::int64_t first, std::int64_t count, float* values) const = 0;
  /// Fewer take nearly as long to decode.
  virtual std::int64_t rowsWorthDecoding() const { return 1; }
  /// The matrix that this is the transpose of, if it was made as that.
  virtual const Tensor* transposeOf() const { return nullptr; }
};

/// All axes but the last, taken together.
std::int64_t rowCountOf(const Tensor& tensor);

/// float32 [count, last axis], of a tensor that is packed or held as float.
Tensor rowsOf(const Tensor& tensor, std::int64_t first, std::int64_t count);
/// A packed tensor whose rows are those of another packed one, after `change` was given each with its number.
Tensor withRowsChanged(const Tensor& tensor, std::function<void(std::int64_t row, std::span<float>)> change);

/// A packed view of a float32 matrix, so that what is derived from it need not be held whole.
Tensor viewOfRows(const Tensor& matrix);
/// The same of its transpose. The matrix may be packed.
Tensor viewOfColumns(const Tensor& matrix);

/// Calls `visit(first, count)` for runs of rows that are few enough to decode at once.
void forEachRunOfRows(const Tensor& tensor, const std::function<void(std::int64_t, std::int64_t)>& visit);

}  // namespace ql
