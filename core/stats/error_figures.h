#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "core/tensor/shape.h"

namespace ql {

/// Stands for a figure that has no value. JSON has null for it, as for an infinite one.
constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

enum class Outcome : std::uint8_t {
  NotMeasured,
  Measured,
  Exact,          ///< No value differs. The SQNR is infinite.
  ZeroReference,  ///< The reference is all zeros and the other side is not. There is no ratio.
  NonFinite,      ///< NaN or infinity on a side where the other does not hold the same. There is no ratio.
};

/// "measured", "exact", "zero-reference", ...: for JSON and CSV.
const char* keyOf(Outcome outcome);

struct LargestError {
  double size = kUndefined;  ///< Over the finite values.
  double reference = kUndefined;
  double actual = kUndefined;
  std::int64_t sample = 0;
  Ints index;  ///< In the reference's layout.
};

/// How far some values lie from their reference, over all samples.
struct ErrorFigures {
  Outcome outcome = Outcome::NotMeasured;
  std::int64_t count = 0;  ///< Values compared.
  double sqnrDb = kUndefined;
  double relativeL2 = kUndefined;
  double cosine = kUndefined;
  double meanError = kUndefined;  ///< Of actual - reference.
  LargestError largest;
  std::int64_t nonFiniteActual = 0;
  std::int64_t nonFiniteReference = 0;

  /// For sorting, worst first: the SQNR; -infinity for NonFinite and ZeroReference; NaN for NotMeasured.
  double rank() const;
  /// "33.7 dB", "exact", "not finite", "zero reference" or "not measured".
  std::string text() const;
};

/// "33.7 dB" for a bare figure, with "exact" for +infinity, "not finite" for -infinity and "not measured" for
/// NaN.
std::string formatDecibels(double sqnrDb);

}  // namespace ql
