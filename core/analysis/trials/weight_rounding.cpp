#include "core/analysis/trials/weight_rounding.h"

#include "core/base/error.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/stats/error_sums.h"

namespace ql {

double sqnrDbOf(const Tensor& reference, const Tensor& actual) {
  ErrorSums sums(kNone);
  sums.add(reference, actual, 0);
  return sums.figures().rank();
}

Tensor roundedAsStored(const WeightPair& weights, const Tensor& values, const Quantization& quantization) {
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
  Grid grid = like.quantization.grid;
  grid.axis = 0;
  grid.blockSize = 0;
  const Ints axes = axesFrom(perChannel ? 1 : 0, values.rank());
  return fakeQuantize(values,
                      quantizationForRange(grid, reduce(ReduceOp::Min, values, axes, false),
                                           reduce(ReduceOp::Max, values, axes, false), like.symmetric()));
}

Histogram histogramOf(const Tensor& values) {
  Histogram histogram{.maxBins = 2048};
  histogram.add(values.values<float>());
  return histogram;
}

}  // namespace ql
