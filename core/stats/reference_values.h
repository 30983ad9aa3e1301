#pragma once

#include "core/stats/histogram.h"

namespace ql {

/// How the reference's values of one layer are spread: what ranges are judged by.
class ReferenceValues {
 public:
  /// `extremes` are those of the finite values.
  void add(std::span<const float> values, Extremes extremes);
  void merge(const ReferenceValues& other);

  /// In fine bins.
  Histogram histogram() const;
  Extremes extremes() const;
  bool anyFinite() const;

  // Both are empty where channels are not told apart.
  std::vector<float> largestOfChannels;  ///< In magnitude.
  std::vector<double> squaresOfChannels;

 private:
  Histogram histogram_{.maxBins = 2048};
  /// Not yet in that histogram: the values of a tiny layer take less memory than its bins.
  std::vector<float> few_;
};

}  // namespace ql
