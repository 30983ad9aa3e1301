#pragma once

#include "core/stats/histogram.h"

namespace ql {

struct Range {
  double lowest = 0;
  double highest = 0;
  double width() const { return highest - lowest; }
};

enum class RangeMethod : std::uint8_t { MinMax, LeastSquares, KlDivergence, Percentile };

struct RangeGoal {
  RangeMethod method = RangeMethod::MinMax;
  double steps = 255;  ///< The grid's levels, less one.
  bool symmetric = false;
  double percentile = 99.9;  ///< The share of values to cover; half of the rest is cut from each tail.
};

/// A range that holds zero, for the values of a histogram.
Range chooseRange(const Histogram& values, const RangeGoal& goal);

/// What rounding a histogram's values to `steps` equal steps over `range` would give, in dB.
double estimateSqnrDb(const Histogram& values, Range range, double steps);

/// The share of values that certainly lie outside: whole bins only.
double shareOutside(const Histogram& values, Range range);

}  // namespace ql
