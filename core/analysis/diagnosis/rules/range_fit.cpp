#include "core/analysis/diagnosis/rules/range_fit.h"

#include <algorithm>
#include "core/base/crew.h"

namespace ql {

namespace {

constexpr double kHandful = 10;
constexpr double kFewOfSmallTensor = 0.03;
/// Unseen samples pass a sound range by less than this factor, and with up to this share of their values.
constexpr double kFarPastTheEnd = 2;
constexpr double kSoundSaturation = 0.013;
/// Faulty ranges saturate 20% or more.
constexpr double kMassiveSaturation = 0.15;
/// Sound 8-bit roundings keep at least the first, and faulty ones about the last.
constexpr double kSoundRoundingDb = 26;
constexpr double kHarmfulDb = 20;
constexpr double kRuinedDb = 12;
/// What a fitting range must bring back before a few far values count as a fault.
constexpr double kRecoverableDb = 15;

}  // namespace

RangeFit::RangeFit(const Examination& examination, const ActivationRounding& rounding)
    : range(rounding.range()) {
  const Histogram values = examination.valuesOf(rounding.layer);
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
  if (saturatedCount < kHandful && saturatedShare < kFewOfSmallTensor) return false;
  const auto times = [](double value, double end) { return end == 0 ? 0 : value / end; };
  const double overshoot =
      std::max(times(observed.lowest, range.lowest), times(observed.highest, range.highest));
  // A nearly constant channel just past the end saturates often and loses little, so the share alone
  // is no evidence.
  const bool farTooNarrow =
      overshoot >= kFarPastTheEnd && saturatedShare >= kSoundSaturation && sqnrDb < kHarmfulDb;
  return clips() && (farTooNarrow || (saturatedShare >= kMassiveSaturation && sqnrDb < kSoundRoundingDb) ||
                     (sqnrDb < kRuinedDb && lossDb >= kRecoverableDb));
}

bool canJudgeRange(const Examination& examination, const ActivationRounding& rounding) {
  const auto [lowest, highest] = examination.measurements.references[rounding.layer].extremes();
  // The reference's values lack the factors that the range was made for.
  return rounding.roundsLayer && !examination.layer(rounding.layer).factors && rounding.hasPlainRange() &&
         lowest < highest;
}

std::vector<std::shared_ptr<const RangeFit>> fitRanges(const Examination& examination) {
  std::vector<std::shared_ptr<const RangeFit>> fits(examination.roundings.size());
  forEachTask(std::ssize(fits), [&](std::int64_t index) {
    if (const ActivationRounding& rounding = examination.roundings[index];
        canJudgeRange(examination, rounding))
      fits[index] = std::make_shared<const RangeFit>(examination, rounding);
  });
  return fits;
}

RangeFit rangeFitOf(const Examination& examination, const ActivationRounding& rounding) {
  const auto& known = examination.rangeFits.at(&rounding - examination.roundings.data());
  return known ? *known : RangeFit(examination, rounding);
}

void refitAllRanges(const Examination& examination, Suspect& suspect) {
  suspect.remedy = tr("Fitting all ranges to these inputs");
  suspect.fixes = {{FixKind::NewRanges}};
  for (const ActivationRounding& rounding : examination.roundings) {
    if (rounding.hasPlainRange() && examination.measured(rounding.layer))
      suspect.explains.insert(rounding.layer);
  }
}

}  // namespace ql
