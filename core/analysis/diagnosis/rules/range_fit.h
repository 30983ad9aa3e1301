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
  double saturatedCount = 0;
  double sqnrDb = 0;      ///< Of this rounding alone.
  double lossDb = 0;      ///< Against the suggested range.
  double widthRatio = 1;  ///< Against the suggested range.

  /// Clipping shows once it costs a bit, and a range is wide once it wastes two.
  static constexpr double kNoticeableShare = 0.001;
  static constexpr double kWideRatio = 4;

  bool clips() const { return saturatedShare >= kNoticeableShare && lossDb >= kDbPerBit; }
  /// More than a small calibration set leaves behind.
  bool clipsBadly() const;
  bool isWide() const { return widthRatio >= kWideRatio; }
};

/// False for a rounding that has no plain range, or none of the reference's values to hold it against.
bool canJudgeRange(const Examination& examination, const ActivationRounding& rounding);

/// Null for those whose range cannot be judged. Several rules ask for each.
std::vector<std::shared_ptr<const RangeFit>> fitRanges(const Examination& examination);
/// Of one of the examination's own roundings.
RangeFit rangeFitOf(const Examination& examination, const ActivationRounding& rounding);

/// Gives a suspect the fix of fitting every range to the inputs.
void refitAllRanges(const Examination& examination, Suspect& suspect);

}  // namespace ql
