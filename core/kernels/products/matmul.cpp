#include "core/kernels/products/matmul.h"

#include <dnnl.h>

#include <algorithm>
#include <cmath>

#include <bit>
#include "core/base/crew.h"
#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/onednn.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

/// The columns are cut by the sizes alone, so that the sums are the same on any number of threads. Parts of
/// these sizes take about 1% longer than the whole.
void multiply(const Product& p, const float* left, const float* right, float* result) {
  constexpr std::int64_t kRowsForAPart = 8;
  constexpr std::int64_t kColumnsOfAPart = 96;
  constexpr std::int64_t kWorkOfAPart = 1 << 20;
  constexpr std::int64_t kMostParts = 8;
  constexpr std::int64_t kColumnsOfAPanel = 16;
  const std::int64_t affordable = std::min({p.rows / kRowsForAPart, p.columns / kColumnsOfAPart,
                                            p.rows * p.depth * p.columns / kWorkOfAPart, kMostParts});
  const auto parts =
      static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(affordable, 1)));
  const auto startOf = [&](std::int64_t part) {
    return part == parts ? p.columns : p.columns * part / parts / kColumnsOfAPanel * kColumnsOfAPanel;
  };
  const auto multiplyPart = [&](std::int64_t part) {
    const std::int64_t first = startOf(part);
    Product own = p;
    own.columns = startOf(part + 1) - first;
    multiplyViews(own, {left, p.transposeLeft ? p.rows : p.depth},
                  {right + first * (p.transposeRight ? p.depth : 1), p.transposeRight ? p.depth : p.columns},
                  result + first, p.columns);
  };
  parts == 1 ? multiplyPart(0) : forEachPiece(parts, multiplyPart);
}

template <class T>
void multiply(const Product& p, const T* left, const T* right, T* result) {
  for (std::int64_t row = 0; row < p.rows; ++row) {
    throwIfCancelled();
    for (std::int64_t column = 0; column < p.columns; ++column) {
      T sum = 0;
      for (std::int64_t k = 0; k < p.depth; ++k) {
        sum += left[p.transposeLeft ? k * p.rows + row : row * p.depth + k] *
               right[p.transposeRight ? column * p.depth + k : k * p.columns + column];
      }
      result[row * p.columns + column] = sum;
    }
  }
}

Shape batchShapeOf(const Tensor& matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }

template <class T>
Tensor multiplyBatches(const Tensor& left, const Tensor& right, Product p, DType type) {
  const Shape batches = broadcastShapes(batchShapeOf(left), batchShapeOf(right));
  Shape shape = batches;
  shape.insert(shape.end(), {p.rows, p.columns});
  if (p.depth == 0 || elementCount(shape) == 0) return Tensor::zeros(type, shape);
  Tensor result(type, shape);
  const T* a = left.values<T>().data();
  const T* b = right.values<T>().data();
  T* c = result.mutableValues<T>().data();
  if (right.size() == p.depth * p.columns && !p.transposeLeft) {
    p.rows = left.size() / p.depth;
    multiply(p, a, b, c);
    return result;
  }
  const std::array strides{broadcastStrides(batchShapeOf(left), batches),
                           broadcastStrides(batchShapeOf(right), batches)};
  shareOutRuns<2>(
      batches, strides,
      [&](const Run<2>& run) {
        for (std::int64_t i = 0; i < run.length; ++i) {
          multiply(p, a + (run.offsets[0] + i * run.steps[0]) * p.rows * p.depth,
                   b + (run.offsets[1] + i * run.steps[1]) * p.depth * p.columns,
                   c + (run.start + i) * p.rows * p.columns);
        }
      },
      p.rows * p.columns);
  return result;
}

/// Decodes the weights of a few hundred outputs at a time. Fewer would have oneDNN repack `x` too often.
Tensor multiplyByPackedRows(const Tensor& x, const Tensor& weights) {
  constexpr std::int64_t kFewestOutputs = 512;
  constexpr std::int64_t kValuesAtOnce = 1 << 20;
  const std::int64_t outputs = weights.dim(0);
  const std::int64_t depth = weights.dim(1);
  Shape shape = x.shape();
  shape.back() = outputs;
  Tensor result(x.type(), shape);
  const std::int64_t runs =
      std::max<std::int64_t>(outputs / std::max(kFewestOutputs, kValuesAtOnce / depth), 1);
  const std::int64_t step = (outputs + runs - 1) / runs;
  float* const results = result.mutableValues<float>().data();
  forEachPiece((outputs + step - 1) / step, [&](std::int64_t piece) {
    const std::int64_t first = piece * step;
    const Tensor rows = rowsOf(weights, first, std::min(step, outputs - first));
    multiplyViews({x.size() / depth, depth, rows.dim(0), false, true}, {x.values<float>().data(), depth},
                  {rows.values<float>().data(), depth}, results + first, outputs);
  });
  return result;
}

}  // namespace

void multiplyViews(const Product& p, MatrixView left, MatrixView right, float* result,
                   std::int64_t resultStride, float factor) {
  keepOneDnnOnThisThread();
  const dnnl_status_t status =
      dnnl_sgemm(p.transposeLeft ? 'T' : 'N', p.transposeRight ? 'T' : 'N', p.rows, p.columns, p.depth,
                 factor, left.first, left.rowStride, right.first, right.rowStride, 0, result, resultStride);
  require(status == dnnl_success, "oneDNN cannot run this matrix product");
}

Tensor matmul(const Tensor& left, const Tensor& right, bool transposeLeft, bool transposeRight) {
  if (right.packedRows() != nullptr) {
    if (const Tensor* turned = right.packedRows()->transposeOf())
      return matmul(left, *turned, transposeLeft, !transposeRight);
    const bool byRows = transposeRight && !transposeLeft && right.rank() == 2 && right.size() > 0 &&
                        left.rank() > 0 && left.size() > 0 && left.dim(-1) == right.dim(1);
    return byRows ? multiplyByPackedRows(left, right)
                  : matmul(left, toFloat(right), transposeLeft, transposeRight);
  }
  if (right.rank() == 1) return squeeze(matmul(left, unsqueeze(right, {1}), transposeLeft, false), {-1});
  if (left.rank() == 1) return squeeze(matmul(unsqueeze(left, {0}), right, false, transposeRight), {-2});
  const Product product{.rows = left.dim(transposeLeft ? -1 : -2),
                        .depth = left.dim(transposeLeft ? -2 : -1),
                        .columns = right.dim(transposeRight ? -2 : -1),
                        .transposeLeft = transposeLeft,
                        .transposeRight = transposeRight};
  if (right.dim(transposeRight ? -1 : -2) != product.depth) {
    fail("matrices of shapes {} and {} cannot be multiplied", formatShape(left.shape()),
         formatShape(right.shape()));
  }
  if (left.type() == DType::Float64) return multiplyBatches<double>(left, right, product, left.type());
  if (isFloat(left.type())) return multiplyBatches<float>(left, right, product, left.type());
  constexpr DType kWrapping = DType::UInt64;
  return cast(
      multiplyBatches<std::uint64_t>(cast(left, kWrapping), cast(right, kWrapping), product, kWrapping),
      left.type());
}

Tensor matmulExact(const Tensor& left, const Tensor& right, bool transposeRight) {
  const bool byRows = transposeRight && right.rank() == 2;
  // The sums of a stack of matrices are bounded without looking at each.
  const double bound =
      right.rank() == 2
          ? largestAbsoluteSum(right, byRows ? WeightLayout::OI : WeightLayout::IO)
          : left.dim(-1) * largestAbsoluteSum(right.reshaped({right.size(), 1}), WeightLayout::OI);
  return sumExactly(left, bound,
                    [&](const Tensor& digits) { return matmul(digits, right, false, transposeRight); });
}

double largestAbsoluteSum(const Tensor& weights, WeightLayout layout) {
  if (weights.size() == 0) return 0;
  const float* values = weights.values<float>().data();
  std::vector<double> sums(weights.dim(layout == WeightLayout::OI ? 0 : -1));
  const std::int64_t outputs = std::ssize(sums);
  const std::int64_t inputs = weights.size() / outputs;
  if (layout == WeightLayout::OI) {
    for (double& total : sums) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::int64_t i = 0; i < inputs; ++i) sum += std::abs(values[i]);
      total = sum;
      values += inputs;
    }
  } else {
    for (std::int64_t row = 0; row < inputs; ++row, values += outputs) {
      for (std::int64_t i = 0; i < outputs; ++i) sums[i] += std::abs(values[i]);
    }
  }
  return std::ranges::max(sums);
}

Tensor sumExactly(const Tensor& x, double largestWeightSum,
                  const std::function<Tensor(const Tensor&)>& linear) {
  require(std::isfinite(largestWeightSum), "an integer operand is not finite");
  const double exactUpTo = 0x1p24 / std::max(largestWeightSum, 1.0);
  if (exactUpTo < 2) refuse("the weights are too large for exact integer sums");
  const auto base = static_cast<float>(std::ldexp(1.0, std::ilogb(exactUpTo)));
  float largest = 0;
  const float* values = x.values<float>().data();
  const std::int64_t count = x.size();
#pragma omp simd reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(values[i]));
  require(std::isfinite(largest), "an integer operand is not finite");
  if (largest * std::max(largestWeightSum, 1.0) > 0x1p62) refuse("the sums do not fit 64 bits");
  if (largest <= exactUpTo) return cast(linear(x), DType::Int64);

  const Tensor high = mapElements(x, [base](auto value) { return std::trunc(value / base); });
  const Tensor low =
      zipElements<float>(x, high, DType::Float32, [base](float all, float top) { return all - top * base; });
  const auto factor = static_cast<std::int64_t>(base);
  return zipElements<std::int64_t>(
      sumExactly(high, largestWeightSum, linear), cast(linear(low), DType::Int64), DType::Int64,
      [factor](std::int64_t top, std::int64_t rest) { return top * factor + rest; });
}

}  // namespace ql
