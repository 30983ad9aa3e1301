#pragma once

#include "core/analysis/diagnosis/examination.h"

namespace ql {

/// How an activation's range suits the reference's values.
struct RangeFit {
  RangeFit(const Examination& examination, const ActivationRounding& rounding);

  Range range;
  Range observed;
  Range suggested;
  double saturatedShare = 0;
  double sqnrDb = 0;      ///< Of this rounding alone.
  double lossDb = 0;      ///< Against the suggested range.
  double widthRatio = 1;  ///< Against the suggested range.

  bool clips() const { return saturatedShare >= 0.001 && lossDb >= 6; }
  /// Sound models saturate up to 1.3% of their values, and keep 26 dB or more.
  bool clipsBadly() const { return clips() && (saturatedShare >= 0.05 || (sqnrDb < 12 && lossDb >= 15)); }
  bool isWide() const { return widthRatio >= 4; }
};

/// False for a rounding that has no plain range, or none of the reference's values to hold it against.
bool canJudgeRange(const Examination& examination, const ActivationRounding& rounding);

}  // namespace ql
