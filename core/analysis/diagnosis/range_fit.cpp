#include "core/analysis/diagnosis/range_fit.h"

namespace ql {

RangeFit::RangeFit(const Examination& examination, const ActivationRounding& rounding)
    : range(rounding.range()) {
  const Histogram& values = examination.valuesOf(rounding.layer);
  const double steps = rounding.steps();
  const double halfStep = range.width() / steps / 2;
  observed = {values.lowest, values.highest};
  std::tie(suggested.lowest, suggested.highest) = refit(*rounding.quantizer, values).range();
  saturatedShare = shareOutside(values, {range.lowest - halfStep, range.highest + halfStep});
  sqnrDb = estimateSqnrDb(values, range, steps);
  lossDb = estimateSqnrDb(values, suggested, steps) - sqnrDb;
  // Against the extremes, since a suggestion for few bits cuts outliers on purpose.
  widthRatio = range.width() / std::max(suggested.width(), chooseRange(values, {}).width());
}

bool canJudgeRange(const Examination& examination, const ActivationRounding& rounding) {
  const Histogram& values = examination.valuesOf(rounding.layer);
  return rounding.roundsLayer && rounding.hasPlainRange() && values.lowest < values.highest;
}

}  // namespace ql
