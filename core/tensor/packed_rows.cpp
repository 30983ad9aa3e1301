#include "core/tensor/packed_rows.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/progress.h"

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
    packed->decode(first, count, values);
  } else {
    std::copy_n(tensor.values<float>().data() + first * rows.dim(1), rows.size(), values);
  }
  return rows;
}

Tensor withRowsChanged(const Tensor& tensor, std::function<void(std::int64_t, std::span<float>)> change) {
  return Tensor::packed(DType::Float32, tensor.shape(),
                        std::make_shared<ChangedRows>(tensor, std::move(change)));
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
