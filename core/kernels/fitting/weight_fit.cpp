#include "core/kernels/fitting/weight_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/progress.h"
#include "core/base/simd.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Of the mean moment. It keeps the errors that are handed on small where inputs are nearly alike.
constexpr double kDamping = 0.01;

/// How far the errors of the weights that are rounded first move those rounded later, within one block.
struct Feedback {
  std::vector<int> order;    ///< Columns by rising power. They are rounded from the last.
  std::vector<float> lower;  ///< L of the moments L D Lᵀ, in that order.
};

QL_VECTORIZED void addMultiple(float* __restrict to, const float* __restrict from, float factor, int count) {
  for (int index = 0; index < count; ++index) to[index] += factor * from[index];
}

QL_VECTORIZED double dotOf(const double* first, const double* second, int count) {
  // Fixed lanes, so that the sum is the same under every vector unit.
  constexpr int kLanes = 8;
  std::array<double, kLanes> sums{};
  int index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += first[index + lane] * second[index + lane];
  }
  for (; index < count; ++index) sums[0] += first[index] * second[index];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

Feedback feedbackOf(const InputMoments::Block& block, std::int64_t rowsSeen,
                    const std::vector<float>& factors) {
  const auto width = static_cast<int>(block.width);
  const auto moment = [&](int i, int j) {
    const double sum = block.products[i * width + j];
    return factors.empty() ? sum : sum / factors[block.first + i] / factors[block.first + j];
  };
  Feedback feedback{std::vector<int>(width), std::vector<float>(block.products.size())};
  std::iota(feedback.order.begin(), feedback.order.end(), 0);
  double trace = 0;
  for (int index = 0; index < width; ++index) trace += moment(index, index);
  if (!std::isnormal(trace)) return feedback;
  std::ranges::stable_sort(feedback.order, {}, [&](int index) { return moment(index, index); });
  // Few rows show relations that are not there, so each column is also given some power of its own.
  const double doubt = std::min(1.0, static_cast<double>(width) / static_cast<double>(rowsSeen));
  std::vector<double> root(block.products.size());
  for (int i = 0; i < width; ++i) {
    double* row = root.data() + static_cast<std::ptrdiff_t>(i) * width;
    for (int j = 0; j <= i; ++j) {
      const double* other = root.data() + static_cast<std::ptrdiff_t>(j) * width;
      const double given = moment(feedback.order[i], feedback.order[j]);
      const double rest = given - dotOf(row, other, j);
      const double damping = doubt * given + kDamping * trace / width;
      row[j] = i == j ? std::sqrt(std::max(rest, 0.0) + damping) : rest / other[j];
      if (j < i) feedback.lower[i * width + j] = static_cast<float>(row[j] / other[j]);
    }
  }
  return feedback;
}

}  // namespace

Tensor withFactors(const Tensor& weights, const std::vector<float>& ofInputs,
                   const std::vector<float>& ofRows) {
  if (ofInputs.empty() && ofRows.empty()) return weights;
  const std::int64_t rows = weights.dim(0);
  const std::int64_t columns = weights.dim(1);
  const std::int64_t groups = std::max<std::int64_t>(1, std::ssize(ofInputs) / columns);
  Tensor result = weights.clone();
  for (std::int64_t row = 0; row < rows; ++row) {
    float* values = result.mutableValues<float>().data() + row * columns;
    const float* factors = ofInputs.empty() ? nullptr : ofInputs.data() + row / (rows / groups) * columns;
    const float ofRow = ofRows.empty() ? 1 : 1 / ofRows[row];
    for (std::int64_t column = 0; column < columns; ++column)
      values[column] *= factors == nullptr ? ofRow : ofRow * factors[column];
  }
  return result;
}

Quantization scalesFor(const Tensor& weights, const WeightGoal& goal) {
  const std::int64_t rows = weights.dim(0);
  const std::int64_t columns = weights.dim(1);
  const std::int64_t width = goal.grid.blockSize > 0 ? goal.grid.blockSize : columns;
  const std::int64_t blocks = (columns + width - 1) / width;
  const bool isBlocked = goal.grid.blockSize > 0;
  const Shape shape = isBlocked ? Shape{rows, blocks} : (goal.perRow && rows > 1 ? Shape{rows} : Shape{});
  Tensor lowest = Tensor::zeros(DType::Float32, shape);
  Tensor highest = Tensor::zeros(DType::Float32, shape);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t index = shape.empty() ? 0 : row * blocks + block;
      float low = lowest.values<float>()[index];
      float high = highest.values<float>()[index];
      if (!goal.leastScales.empty())
        high = std::max(high,
                        static_cast<float>(goal.leastScales[row] * (goal.grid.highest - goal.grid.lowest)));
      const auto values = weights.values<float>().subspan(row * columns + block * width,
                                                          std::min(width, columns - block * width));
#pragma omp simd reduction(min : low) reduction(max : high)
      for (std::size_t at = 0; at < values.size(); ++at) {  // NOLINT(modernize-loop-convert): for the pragma
        low = std::min(low, values[at]);
        high = std::max(high, values[at]);
      }
      lowest.mutableValues<float>()[index] = low;
      highest.mutableValues<float>()[index] = high;
    }
  }
  Quantization quantization = quantizationForRange(goal.grid, lowest, highest, goal.symmetric);
  quantization.grid.axis = isBlocked ? 1 : 0;
  for (float& scale : quantization.scale.mutableValues<float>()) {
    if (goal.powerOfTwo) scale = std::exp2(std::ceil(std::log2(scale)));
  }
  return quantization;
}

Tensor roundWithFeedback(const Tensor& weights, const Quantization& quantization, const InputMoments& moments,
                         const std::vector<float>& factors, std::int64_t groups) {
  const std::int64_t columns = weights.dim(1);
  const std::int64_t rowsPerGroup = weights.dim(0) / groups;
  const Grid& grid = quantization.grid;
  const std::int64_t width = grid.blockSize > 0 ? grid.blockSize : columns;
  const std::int64_t scalesPerRow = quantization.perTensor() ? 0 : quantization.scale.size() / weights.dim(0);
  const auto scales = quantization.scale.values<float>();
  const auto zeros = quantization.zeroPoint.values<float>();
  Tensor codes(DType::Float32, weights.shape());
  std::vector<float> owed;
  for (const InputMoments::Block& block : moments.blocks()) {
    throwIfCancelled();
    const Feedback feedback = feedbackOf(block, moments.rows(), factors);
    const std::int64_t firstRow = block.first / columns * rowsPerGroup;
    const std::int64_t firstColumn = block.first % columns;
    for (std::int64_t row = firstRow; row < firstRow + rowsPerGroup; ++row) {
      const float* given = weights.values<float>().data() + row * columns;
      float* written = codes.mutableValues<float>().data() + row * columns;
      owed.assign(block.width, 0);
      for (auto turn = static_cast<int>(block.width) - 1; turn >= 0; --turn) {
        const std::int64_t column = firstColumn + feedback.order[turn];
        const std::int64_t index = row * scalesPerRow + (scalesPerRow > 1 ? column / width : 0);
        written[column] = std::clamp(std::rint((given[column] + owed[turn]) / scales[index]) + zeros[index],
                                     static_cast<float>(grid.lowest), static_cast<float>(grid.highest));
        const float error = given[column] - (written[column] - zeros[index]) * scales[index];
        addMultiple(owed.data(), feedback.lower.data() + turn * block.width, error, turn);
      }
    }
  }
  return cast(codes, grid.codeType);
}

std::vector<float> meanDrift(const Tensor& weights, const Tensor& rounded, const InputMoments& moments,
                             const std::vector<float>& factors, std::int64_t groups) {
  const std::int64_t columns = weights.dim(1);
  std::vector<double> means(groups * columns);
  for (std::int64_t column = 0; column < means.size(); ++column)
    means[column] = moments.meanOf(column) / (factors.empty() ? 1 : factors[column]);
  std::vector<float> drift(weights.dim(0));
  std::vector<double> errors(columns);
  for (std::int64_t row = 0; row < drift.size(); ++row) {
    std::ranges::transform(rounded.values<float>().subspan(row * columns, columns),
                           weights.values<float>().subspan(row * columns, columns), errors.begin(),
                           std::minus());
    const double* read = means.data() + row / (weights.dim(0) / groups) * columns;
    drift[row] = static_cast<float>(dotOf(errors.data(), read, static_cast<int>(columns)));
  }
  return drift;
}

std::vector<double> energyByInput(const Tensor& weights, std::int64_t groups, std::int64_t taps) {
  const std::int64_t columns = weights.dim(1);
  std::vector<double> ofColumns(groups * columns);
  for (std::int64_t row = 0; row < weights.dim(0); ++row) {
    const float* values = weights.values<float>().data() + row * columns;
    double* sums = ofColumns.data() + row / (weights.dim(0) / groups) * columns;
    for (std::int64_t column = 0; column < columns; ++column) sums[column] += values[column] * values[column];
  }
  std::vector<double> energies(ofColumns.size() / taps);
  for (std::size_t column = 0; column < ofColumns.size(); ++column)
    energies[column / taps] += ofColumns[column];
  return energies;
}

double squaredRowExtremes(const Tensor& weights, const std::vector<float>& ofChannels, std::int64_t taps) {
  const std::int64_t columns = weights.dim(1);
  std::vector<float> factors(ofChannels.size() * taps);
  for (std::size_t column = 0; column < factors.size(); ++column) factors[column] = ofChannels[column / taps];
  const std::int64_t rowsPerGroup = weights.dim(0) / (std::ssize(factors) / columns);
  double sum = 0;
  for (std::int64_t row = 0; row < weights.dim(0); ++row) {
    const float* values = weights.values<float>().data() + row * columns;
    const float* read = factors.data() + row / rowsPerGroup * columns;
    float largest = 0;
#pragma omp simd reduction(max : largest)
    for (std::int64_t column = 0; column < columns; ++column)
      largest = std::max(largest, std::abs(values[column]) * read[column]);
    sum += static_cast<double>(largest) * largest;
  }
  return sum;
}

}  // namespace ql
