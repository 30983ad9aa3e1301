// clipping and wide-range, of activations.
#include "core/analysis/diagnosis/rules/range_fit.h"
#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// Fewer values than this say little about the extremes that others will reach.
constexpr std::int64_t kEnoughValues = 200;
constexpr std::int64_t kLeastValues = 32;
constexpr std::int64_t kEnoughSamples = 8;
constexpr double kSlackOfFewValues = 1.5;
/// An average is always much smaller than the extremes whose range it inherits.
constexpr double kInheritedRatio = 40;
constexpr double kJustPastOne = 1.01;

Suspect clipping(const Examination& examination, const ActivationRounding& rounding, const RangeFit& fit) {
  const int layer = rounding.layer;
  return {
      .finding = examination.findingAt(
          layer, FindingKind::Clipping,
          tr("The range of “{}” is too narrow, and its values saturate.", examination.nameOf(layer)),
          tr("The range is {:.4g} to {:.4g}, but the values reach {:.4g} to {:.4g}, and {:.1f}% of them lie "
             "outside. That leaves {}, where a fitting range gives {}.",
             fit.range.lowest, fit.range.highest, fit.observed.lowest, fit.observed.highest,
             100 * fit.saturatedShare, formatDecibels(fit.sqnrDb), formatDecibels(fit.sqnrDb + fit.lossDb)),
          tr("Widen the range to about {:.4g} to {:.4g}.", fit.suggested.lowest, fit.suggested.highest)),
      .strong = fit.clipsBadly(),
      .remedy = tr("Widening this range")};
}

Suspect wideRange(const Examination& examination, const ActivationRounding& rounding, const RangeFit& fit) {
  const int layer = rounding.layer;
  double faulty = rounding.inherited ? kInheritedRatio : faultyRatio(rounding.quantizer->quantization.grid);
  if (examination.pair.sampleCount() < kEnoughSamples) faulty *= kSlackOfFewValues;
  const std::int64_t count = examination.valuesOf(layer).total();
  if (count < kEnoughValues) faulty *= kSlackOfFewValues;
  // Probabilities may all be small on these inputs, and still need their whole range on others.
  const std::string& kind = examination.pair.groupOf(examination.layer(layer), Side::Reference).kind;
  const bool naturalRange = (kind == "Softmax" || kind == "Sigmoid") && fit.range.highest < kJustPastOne;
  const std::string& name = examination.nameOf(layer);
  return {
      .finding = examination.findingAt(
          layer, FindingKind::WideRange,
          rounding.inherited ? tr("“{}” inherits its input's range, which is {:.0f} times too wide for it.",
                                  name, fit.widthRatio)
                             : tr("The range of “{}” is {:.0f} times too wide.", name, fit.widthRatio),
          tr("The range is {:.4g} to {:.4g}, but the values only reach {:.4g} to {:.4g}, which is about "
             "{:.0f} of its {:.0f} levels.",
             fit.range.lowest, fit.range.highest, fit.observed.lowest, fit.observed.highest,
             1 + rounding.steps() * fit.observed.width() / fit.range.width(), rounding.steps() + 1),
          rounding.inherited
              ? tr("Give it a range of its own, about {:.4g} to {:.4g}, if your runtime allows that.",
                   fit.suggested.lowest, fit.suggested.highest)
              : tr("Narrow the range to about {:.4g} to {:.4g}, and look for an outlier in the calibration "
                   "data.",
                   fit.suggested.lowest, fit.suggested.highest)),
      .strong = fit.widthRatio >= faulty && count >= kLeastValues && !naturalRange,
      .remedy = tr("Narrowing this range")};
}

}  // namespace

void examineRanges(Examination& examination) {
  // Quantizers that share a scale are one cause, told at the first that shows it clearly.
  std::map<int, Suspect> byTie;
  std::multimap<int, int> layersOfTie;
  for (const ActivationRounding& rounding : examination.roundings)
    layersOfTie.emplace(rounding.tie, rounding.layer);
  for (const ActivationRounding& rounding : examination.roundings) {
    if (!canJudgeRange(examination, rounding)) continue;
    const RangeFit fit = rangeFitOf(examination, rounding);
    if (!fit.clips() && !fit.isWide()) continue;
    Suspect suspect =
        fit.clips() ? clipping(examination, rounding, fit) : wideRange(examination, rounding, fit);
    if (const auto earlier = byTie.find(rounding.tie);
        earlier != byTie.end() && earlier->second.strong >= suspect.strong)
      continue;
    suspect.finding.picture = valuesAgainst(examination.valuesOf(rounding.layer), fit.range,
                                            tr("The reference's values and the range"));
    std::vector<int> tied{rounding.layer};
    for (auto [other, end] = layersOfTie.equal_range(rounding.tie); other != end; ++other) {
      if (other->second >= rounding.layer || !fit.isWide()) tied.push_back(other->second);
    }
    suspect.explains.insert(tied.begin(), tied.end());
    suspect.fixes = {examination.fixAt(FixKind::NewRanges, tied)};
    suspect.fixes[0].range = {fit.suggested.lowest, fit.suggested.highest};
    byTie[rounding.tie] = std::move(suspect);
  }
  examination.suspects.reserve(examination.suspects.size() + byTie.size());
  for (auto& [tie, suspect] : byTie) examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
