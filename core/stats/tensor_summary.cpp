#include "core/stats/tensor_summary.h"

#include <cmath>

#include "core/tensor/convert.h"

namespace ql {

TensorSummary summarize(const Tensor& tensor) {
  const Tensor floats = toFloat(tensor);
  TensorSummary summary;
  summary.histogram.add(floats.values<float>());
  double sum = 0;
  for (const float value : floats.values<float>()) {
    summary.zeros += value == 0 ? 1 : 0;
    summary.nonFinite += std::isfinite(value) ? 0 : 1;
    sum += std::isfinite(value) ? value : 0;
  }
  const std::int64_t finite = floats.size() - summary.nonFinite;
  if (finite == 0) return summary;
  summary.lowest = summary.histogram.lowest;
  summary.highest = summary.histogram.highest;
  summary.mean = sum / finite;
  double squares = 0;
  for (const float value : floats.values<float>()) {
    squares += std::isfinite(value) ? (value - summary.mean) * (value - summary.mean) : 0;
  }
  summary.deviation = std::sqrt(squares / finite);
  return summary;
}

}  // namespace ql
