#include "core/analysis/diagnosis/rules/range_fit.h"

#include <algorithm>

namespace ql {

RangeFit::RangeFit(const Examination& examination, const ActivationRounding& rounding)
    : range(rounding.range()) {
  const Histogram& values = examination.valuesOf(rounding.layer);
  const double steps = rounding.steps();
  const double halfStep = range.width() / steps / 2;
  observed = {values.lowest, values.highest};
  std::tie(suggested.lowest, suggested.highest) = refit(*rounding.quantizer, values).range();
  saturatedShare = shareOutside(values, {range.lowest - halfStep, range.highest + halfStep});
  saturatedCount = saturatedShare * static_cast<double>(values.total());
  sqnrDb = estimateSqnrDb(values, range, steps);
  lossDb = estimateSqnrDb(values, suggested, steps) - sqnrDb;
  // Against the extremes, since a suggestion for few bits cuts outliers on purpose.
  widthRatio = range.width() / std::max(suggested.width(), chooseRange(values, {}).width());
}

bool RangeFit::clipsBadly() const {
  // In a small tensor, a handful of outliers decides the SQNR.
  if (saturatedCount < 10 && saturatedShare < 0.03) return false;
  const auto times = [](double value, double end) { return end == 0 ? 0 : value / end; };
  const double overshoot =
      std::max(times(observed.lowest, range.lowest), times(observed.highest, range.highest));
  // A nearly constant channel just past the end saturates often and loses little, so the share alone
  // is no evidence.
  const bool farTooNarrow = overshoot >= 2 && saturatedShare >= 0.013 && sqnrDb < 20;
  return clips() &&
         (farTooNarrow || (saturatedShare >= 0.15 && sqnrDb < 26) || (sqnrDb < 12 && lossDb >= 15));
}

bool canJudgeRange(const Examination& examination, const ActivationRounding& rounding) {
  const Histogram& values = examination.valuesOf(rounding.layer);
  return rounding.roundsLayer && rounding.hasPlainRange() && values.lowest < values.highest;
}

}  // namespace ql
