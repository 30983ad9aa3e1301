#include "core/tensor/packed_rows.h"

#include <algorithm>

#include "core/base/crew.h"
#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/tensor/transposition.h"

namespace ql {
namespace {

class ChangedRows : public PackedRows {
 public:
  ChangedRows(Tensor source, std::function<void(std::int64_t, std::span<float>)> change)
      : source_(std::move(source)), change_(std::move(change)) {}

  void decode(std::int64_t first, std::int64_t count, float* values) const override {
    const auto columns = static_cast<std::size_t>(source_.dim(-1));
    source_.packedRows()->decode(first, count, values);
    for (std::int64_t row = 0; row < count; ++row) change_(first + row, {values + row * columns, columns});
  }
  std::int64_t rowsWorthDecoding() const override { return source_.packedRows()->rowsWorthDecoding(); }

 private:
  Tensor source_;
  std::function<void(std::int64_t, std::span<float>)> change_;
};

class PlainRows : public PackedRows {
 public:
  explicit PlainRows(Tensor matrix) : matrix_(std::move(matrix)) {}

  void decode(std::int64_t first, std::int64_t count, float* values) const override {
    std::copy_n(matrix_.values<float>().data() + first * matrix_.dim(1), count * matrix_.dim(1), values);
  }

 private:
  Tensor matrix_;
};

class TransposedRows : public PackedRows {
 public:
  explicit TransposedRows(Tensor matrix) : matrix_(std::move(matrix)) {}

  void decode(std::int64_t first, std::int64_t count, float* values) const override {
    if (matrix_.packedRows() == nullptr) return scatter(matrix_, first, count, values);
    forEachRunOfRows(matrix_, [&](std::int64_t row, std::int64_t rows) {
      scatter(rowsOf(matrix_, row, rows), first, count, values + row);
    });
  }
  std::int64_t rowsWorthDecoding() const override { return kTransposedAtOnce; }
  const Tensor* transposeOf() const override { return &matrix_; }

 private:
  /// So many columns of `part`, which is some of the matrix's rows.
  void scatter(const Tensor& part, std::int64_t first, std::int64_t count, float* target) const {
    copyTransposed<sizeof(float)>(part.bytes() + first * sizeof(float), part.dim(1),
                                  reinterpret_cast<std::byte*>(target), matrix_.dim(0), count, part.dim(0));
  }

  Tensor matrix_;
};

}  // namespace

std::int64_t rowCountOf(const Tensor& tensor) {
  return tensor.rank() == 0 ? 1 : productOf(tensor.shape(), 0, tensor.rank() - 1);
}

Tensor rowsOf(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const std::int64_t all = rowCountOf(tensor);
  require(first >= 0 && count >= 0 && first <= all - count, "index {} is outside an axis of length {}",
          first < 0 ? first : first + count - 1, all);
  Tensor rows(DType::Float32, {count, tensor.rank() == 0 ? 1 : tensor.dim(-1)});
  float* values = rows.mutableValues<float>().data();
  if (const PackedRows* packed = tensor.packedRows()) {
    // Each stretch may be a read from a file.
    constexpr std::int64_t kFewerReads = 4;
    const std::int64_t unit = packed->rowsWorthDecoding();
    const std::int64_t columns = rows.dim(1);
    forEachStretch((count + unit - 1) / unit, unit * columns / kFewerReads,
                   [&](std::int64_t start, std::int64_t end) {
                     packed->decode(first + start * unit, std::min(end * unit, count) - start * unit,
                                    values + start * unit * columns);
                   });
  } else {
    std::copy_n(tensor.values<float>().data() + first * rows.dim(1), rows.size(), values);
  }
  return rows;
}

Tensor withRowsChanged(const Tensor& tensor, std::function<void(std::int64_t, std::span<float>)> change) {
  return Tensor::packed(DType::Float32, tensor.shape(),
                        std::make_shared<ChangedRows>(tensor, std::move(change)));
}

Tensor viewOfRows(const Tensor& matrix) {
  return Tensor::packed(DType::Float32, matrix.shape(), std::make_shared<PlainRows>(matrix));
}

Tensor viewOfColumns(const Tensor& matrix) {
  return Tensor::packed(DType::Float32, {matrix.dim(1), matrix.dim(0)},
                        std::make_shared<TransposedRows>(matrix));
}

void forEachRunOfRows(const Tensor& tensor, const std::function<void(std::int64_t, std::int64_t)>& visit) {
  constexpr std::int64_t kValuesInCache = 64 << 10;
  if (tensor.size() == 0) return;
  const std::int64_t all = rowCountOf(tensor);
  const std::int64_t least = tensor.packedRows() != nullptr ? tensor.packedRows()->rowsWorthDecoding() : 1;
  const std::int64_t step = std::max(kValuesInCache / (tensor.size() / all), least);
  for (std::int64_t first = 0; first < all; first += step) {
    throwIfCancelled();
    visit(first, std::min(step, all - first));
  }
}

}  // namespace ql
