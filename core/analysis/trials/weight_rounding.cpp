#include "core/analysis/trials/weight_rounding.h"

#include <algorithm>
#include "core/base/error.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/stats/error_sums.h"
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"

namespace ql {

namespace {

/// Rounds each row of a packed matrix as it is read.
Tensor withRowsRounded(const Tensor& values, std::function<Quantization(std::int64_t, const Tensor&)> ofRow) {
  return withRowsChanged(values, [ofRow = std::move(ofRow)](std::int64_t index, std::span<float> given) {
    Tensor row(DType::Float32, {1, std::ssize(given)});
    std::ranges::copy(given, row.mutableValues<float>().begin());
    const Tensor rounded = fakeQuantize(row, ofRow(index, row));
    std::ranges::copy(rounded.values<float>(), given.begin());
  });
}

/// Absent unless `quantization` has one scale for all rows or for each.
Tensor viewRoundedAsStored(const WeightPair& weights, const Tensor& values,
                           const Quantization& quantization) {
  const std::int64_t scales = quantization.scale.size();
  const bool byRow = quantization.grid.blockSize == 0 && quantization.scale.rank() == 1 &&
                     scales == values.dim(0) &&
                     (quantization.grid.axis + 2) % 2 == (weights.layout == WeightLayout::IO ? 1 : 0);
  if (!quantization.perTensor() && !byRow) return {};
  return withRowsRounded(values, [quantization](std::int64_t index, const Tensor& /*row*/) {
    Quantization own = quantization;
    for (Tensor* list : {&own.scale, &own.zeroPoint}) {
      if (list->size() > 1) *list = list->row(index).reshaped({});
    }
    return own;
  });
}

Quantization fittedTo(const Tensor& values, const Quantizer& like, bool perChannel) {
  Grid grid = like.quantization.grid;
  grid.axis = 0;
  grid.blockSize = 0;
  const Ints axes = axesFrom(perChannel ? 1 : 0, values.rank());
  return quantizationForRange(grid, reduce(ReduceOp::Min, values, axes, false),
                              reduce(ReduceOp::Max, values, axes, false), like.symmetric());
}

}  // namespace

double sqnrDbOf(const Tensor& reference, const Tensor& actual) {
  ErrorSums sums(kNone);
  sums.add(reference, actual, 0);
  return sums.figures().rank();
}

Tensor roundedAsStored(const WeightPair& weights, const Tensor& values, const Quantization& quantization) {
  if (weights.viewed && values.packedRows() != nullptr) {
    const Tensor view = viewRoundedAsStored(weights, values, quantization);
    return view ? view : roundedAsStored(weights, toFloat(values), quantization);
  }
  if (quantization.perTensor()) return fakeQuantize(values, quantization);
  try {
    return toOutputMajor(fakeQuantize(fromOutputMajor(values, weights.layout, weights.shape), quantization),
                         weights.layout);
  } catch (const Error& error) {
    if (error.forMemory()) throw;
    return {};  // The weights are reshaped or transposed after their quantizer.
  }
}

Tensor roundedToFit(const Tensor& values, const Quantizer& like, bool perChannel) {
  if (values.packedRows() != nullptr && perChannel) {
    return withRowsRounded(
        values, [like](std::int64_t /*index*/, const Tensor& row) { return fittedTo(row, like, false); });
  }
  const Tensor held = toFloat(values);
  return fakeQuantize(held, fittedTo(held, like, perChannel));
}

Histogram histogramOf(const Tensor& values) {
  Histogram histogram{.maxBins = 2048};
  histogram.add(values.values<float>());
  return histogram;
}

}  // namespace ql
