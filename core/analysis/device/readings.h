#pragma once

#include "core/analysis/device/dumped_names.h"

namespace ql {

/// One way to get real values, laid out as the model has them, from a tensor of a dump.
struct Reading {
  DType type = DType::Float32;
  std::optional<Layout> storedAs;  ///< Absent where it lies as in the model.
  /// Present for codes. The zero point has moved if their sign is another than the model's.
  std::optional<Quantization> codes;
  bool fitted = false;  ///< Those codes have no scale in any file, so it is the one that fits best.

  /// The values of sample `row` of a batch. Throws if `stored` has no such row of that shape.
  Tensor apply(const Tensor& stored, const Shape& shape, std::int64_t row) const;
};

struct ScoredReading {
  Reading reading;
  double noise = 0;  ///< Against the file's own values, relative to their variance.
};

struct BatchPlace {
  std::int64_t rows = 1;  ///< Samples in a run.
  std::int64_t row = 0;
};

/// All that its size and type allow, the best first. Throws an Error that says why if there is none.
std::vector<ScoredReading> possibleReadings(const NamedInDump& named, const DevicePoint& point,
                                            const Dump& dump, const Tensor& expected, BatchPlace place);

struct ChosenReading {
  Reading reading;
  bool guessed = false;  ///< Its own values do not show that it is the right one.
};

/// A tensor that the device got wrong fits no reading well, so it is read as the others were. One for which
/// that does not decide either is left out.
std::map<int, ChosenReading> chooseReadings(const std::map<int, std::vector<ScoredReading>>& possible);

/// True where the values are the same, in whatever order.
bool isRearranged(const Tensor& expected, const Tensor& actual, double step);

}  // namespace ql
