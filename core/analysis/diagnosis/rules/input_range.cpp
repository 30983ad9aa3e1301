// input-range: the model was calibrated on other data than it is given.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/range_fit.h"
#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// The ranges after the input that must show other data. Further on, a normalization may have hidden it.
constexpr int kFollowers = 3;
constexpr double kMoreThanUnseenData = 0.05;
/// Ranges and values whose ends lie this near, as a share of the width, are the same.
constexpr double kSameEnds = 0.03;
/// A range suits values that span from half of it to half as much again.
constexpr double kLeastFill = 0.4;
constexpr double kMostFill = 1.5;

/// 0 to 1, 0 to 255 or -1 to 1: what a way of preparing pictures gives, and calibration on other values never
/// does.
bool isOfPixels(const Examination& examination, const ActivationRounding& rounding) {
  const Range range = rounding.range();
  const auto is = [&](Range usual) {
    return std::abs(range.lowest - usual.lowest) + std::abs(range.highest - usual.highest) <
           kSameEnds * usual.width();
  };
  return examination.layer(rounding.layer).pair.by == PairedBy::Input &&
         examination.comparison.layers[rounding.layer].shape.size() >= 3 &&
         std::ranges::any_of(std::array{Range{0, 1}, Range{0, 255}, Range{-1, 1}}, is);
}

Suspect refittingAll(const Examination& examination, Finding finding, const ActivationRounding& first) {
  Suspect suspect{.finding = std::move(finding),

                  .covers = {first.layer}};
  suspect.finding.picture = valuesAgainst(examination.valuesOf(first.layer), first.range(),
                                          tr("The reference's values and the range"));
  refitAllRanges(examination, suspect);
  return suspect;
}

/// Two inputs, each of which has the range that suits the other.
bool examineSwappedInputs(Examination& examination) {
  std::vector<const ActivationRounding*> inputs;
  for (const ActivationRounding& rounding : examination.roundings) {
    if (canJudgeRange(examination, rounding) && examination.layer(rounding.layer).pair.by == PairedBy::Input)
      inputs.push_back(&rounding);
  }
  const auto suits = [](const RangeFit& range, const RangeFit& values) {
    const double fill = values.suggested.width() / range.range.width();
    return fill >= kLeastFill && fill <= kMostFill;
  };
  for (const ActivationRounding* narrow : inputs) {
    const RangeFit first = rangeFitOf(examination, *narrow);
    for (const ActivationRounding* wide : first.clips() ? inputs : std::vector<const ActivationRounding*>()) {
      const RangeFit second = rangeFitOf(examination, *wide);
      if (suits(first, first) || !suits(first, second) || !suits(second, first)) continue;
      const Sided<std::string> names{examination.nameOf(narrow->layer), examination.nameOf(wide->layer)};
      Suspect suspect = refittingAll(
          examination,
          examination.findingAt(
              narrow->layer, FindingKind::InputRange,
              tr("The inputs “{}” and “{}” have each other's ranges.", names.reference, names.quantized),
              tr("“{}” was calibrated for {:.4g} to {:.4g} and holds {:.4g} to {:.4g}; “{}” for {:.4g} to "
                 "{:.4g}, and holds {:.4g} to {:.4g}.",
                 names.reference, first.range.lowest, first.range.highest, first.observed.lowest,
                 first.observed.highest, names.quantized, second.range.lowest, second.range.highest,
                 second.observed.lowest, second.observed.highest),
              tr("Calibration fed them in the wrong order. Give it each sample as a dictionary, by the "
                 "inputs' names.")),
          *narrow);
      suspect.covers = suspect.explains;
      examination.suspects.push_back(std::move(suspect));
      return true;
    }
  }
  return false;
}

}  // namespace

void examineInputRange(Examination& examination) {
  if (examineSwappedInputs(examination)) return;
  const ActivationRounding* first = nullptr;
  int judged = 0;
  int misfits = 0;
  int followers = 0;
  bool followersMisfit = false;
  bool anyFaulty = false;
  for (const ActivationRounding& rounding : examination.roundings) {
    if (!canJudgeRange(examination, rounding)) continue;
    const RangeFit fit = rangeFitOf(examination, rounding);
    const bool faulty =
        fit.clipsBadly() || fit.widthRatio >= faultyRatio(rounding.quantizer->quantization.grid);
    const bool isEntry = judged == 0 || examination.layer(rounding.layer).pair.by == PairedBy::Input;
    if (first == nullptr && isEntry && (faulty || fit.isWide())) first = &rounding;
    anyFaulty = anyFaulty || (first != nullptr && followers < kFollowers && faulty);
    ++judged;
    // Any range clips a little on data that it has not seen, and a pool's is always wide.
    const bool misfit = faulty || (fit.clips() && fit.saturatedShare >= kMoreThanUnseenData) ||
                        (fit.isWide() && !rounding.inherited);
    misfits += misfit ? 1 : 0;
    if (first != nullptr && rounding.tie != first->tie && ++followers <= kFollowers && misfit)
      followersMisfit = true;
  }
  // One bad range at the input is that range's fault, unless it is that of pixels. Other data moves the
  // ranges after it too.
  if (first == nullptr || !anyFaulty || (!followersMisfit && !isOfPixels(examination, *first))) return;
  const bool atInput = examination.layer(first->layer).pair.by == PairedBy::Input;
  if (!atInput && 2 * misfits < judged) return;

  const RangeFit fit = rangeFitOf(examination, *first);
  Finding finding = examination.findingAt(
      first->layer, FindingKind::InputRange,
      tr("The inputs are not in the range that the model was calibrated for."),
      tr("“{}” was calibrated for {:.4g} to {:.4g}, but these inputs give it {:.4g} to "
         "{:.4g}. In all, {} of {} ranges do not fit their values.",
         examination.nameOf(first->layer), fit.range.lowest, fit.range.highest, fit.observed.lowest,
         fit.observed.highest, misfits, judged),
      tr("Check the scaling and normalization of the inputs (0 to 1 against 0 to 255 is the "
         "usual slip), and calibrate on the same."));
  examination.suspects.push_back(refittingAll(examination, std::move(finding), *first));
}

}  // namespace ql
