#pragma once

#include "core/stats/error_figures.h"
#include "core/stats/histogram.h"
#include "core/tensor/tensor.h"

namespace ql {

/// What one tensor holds. The figures are over its finite values, and undefined where it has none.
struct TensorSummary {
  double lowest = kUndefined;
  double highest = kUndefined;
  double mean = kUndefined;
  double deviation = kUndefined;  ///< Of the population.
  std::int64_t zeros = 0;
  std::int64_t nonFinite = 0;
  Histogram histogram;
};

TensorSummary summarize(const Tensor& tensor);

}  // namespace ql
