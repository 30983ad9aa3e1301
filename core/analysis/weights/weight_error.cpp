#include "core/analysis/weights/weight_error.h"

#include <algorithm>
#include <cmath>

#include "core/stats/error_sums.h"
#include "core/stats/row_sums.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

std::int64_t nonFiniteBlocksIn(const Tensor& rows, const StoredWeight& weight) {
  const std::span<const float> values = rows.values<float>();
  if (allFinite(values)) return 0;
  const std::int64_t block = weight.grid ? std::min(weight.grid->blockSize, rows.dim(1)) : 1;
  std::int64_t count = 0;
  for (std::int64_t start = 0; start < rows.size(); start += block)
    count += allFinite(values.subspan(start, std::min(block, rows.size() - start))) ? 0 : 1;
  return count;
}

struct WeightTotals {
  double signal = 0;
  double noise = 0;
  double noiseRescaled = 0;

  void add(const RowSums& row, double factor) {
    const double excess = factor - 1;
    signal += row.signal;
    noise += row.noise;
    noiseRescaled += std::max(row.noise - 2 * excess * row.products + excess * excess * row.signal, 0.0) /
                     (factor * factor);
  }
};

}  // namespace

WeightError measureWeights(const Sided<const StoredWeight*>& weights, const Tensor& importance,
                           const std::vector<double>& columnFactors) {
  const Tensor& all = weights.quantized->values;
  const std::int64_t columns = all.dim(-1);
  const std::int64_t rowsOfExpert = importance ? rowCountOf(all) / (importance.size() / columns) : 0;
  WeightError error{};
  WeightTotals plain;
  WeightTotals weighted;
  forEachRunOfRows(all, [&](std::int64_t first, std::int64_t count) {
    Sided<Tensor> rows;
    for (const Side side : kSides) {
      rows[side] = rowsOf(weights[side]->values, first, count);
      error.nonFinite[side] += nonFiniteBlocksIn(rows[side], *weights[side]);
    }
    for (std::int64_t row = 0; row < count; ++row) {
      const float* reference = rows.reference.values<float>().data() + row * columns;
      float* quantized = rows.quantized.mutableValues<float>().data() + row * columns;
      for (std::size_t column = 0; column < columnFactors.size(); ++column)
        quantized[column] /= static_cast<float>(columnFactors[column]);
      const RowSums sums = sumsOfRow(reference, quantized, nullptr, columns);
      const double fitted = 1 + sums.products / sums.signal;
      const double factor = std::isnormal(fitted) ? fitted : 1;
      if (all.rank() == 2) error.rowFactors.push_back(factor);
      plain.add(sums, factor);
      if (importance)
        weighted.add(sumsOfRow(reference, quantized,
                               &importance.values<float>()[(first + row) / rowsOfExpert * columns], columns),
                     factor);
    }
  });
  const bool isWeighted = weighted.signal != 0;
  error.plain = {decibelsOf(plain.signal, plain.noise),
                 isWeighted ? decibelsOf(weighted.signal, weighted.noise) : kUndefined};
  error.rowsRescaled = {decibelsOf(plain.signal, plain.noiseRescaled),
                        isWeighted ? decibelsOf(weighted.signal, weighted.noiseRescaled) : kUndefined};
  return error;
}

std::int64_t countNonFinite(const StoredWeight& weight) {
  std::int64_t count = 0;
  forEachRunOfRows(weight.values, [&](std::int64_t first, std::int64_t rows) {
    count += nonFiniteBlocksIn(rowsOf(weight.values, first, rows), weight);
  });
  return count;
}

}  // namespace ql
