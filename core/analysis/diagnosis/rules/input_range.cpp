// input-range: the model was calibrated on other data than it is given.
#include "core/analysis/diagnosis/rules/range_fit.h"

namespace ql {
namespace {

/// The ranges after the input that must show other data. Further on, a normalization may have hidden it.
constexpr int kFollowers = 3;

}  // namespace

void examineInputRange(Examination& examination) {
  const ActivationRounding* first = nullptr;
  int judged = 0;
  int misfits = 0;
  int followers = 0;
  bool followersMisfit = false;
  bool anyFaulty = false;
  for (const ActivationRounding& rounding : examination.roundings) {
    if (!canJudgeRange(examination, rounding)) continue;
    const RangeFit fit(examination, rounding);
    const bool faulty =
        fit.clipsBadly() || fit.widthRatio >= faultyRatio(rounding.quantizer->quantization.grid);
    const bool isEntry = judged == 0 || examination.layer(rounding.layer).pair.by == PairedBy::Input;
    if (first == nullptr && isEntry && (faulty || fit.isWide())) first = &rounding;
    anyFaulty = anyFaulty || (first != nullptr && followers < kFollowers && faulty);
    ++judged;
    // Any range clips a little on data that it has not seen, and a pool's is always wide.
    const bool misfit =
        faulty || (fit.clips() && fit.saturatedShare >= 0.05) || (fit.isWide() && !rounding.inherited);
    misfits += misfit ? 1 : 0;
    if (first != nullptr && rounding.tie != first->tie && ++followers <= kFollowers && misfit)
      followersMisfit = true;
  }
  // One bad range at the input is that range's fault. Other data moves the ranges after it too.
  if (!followersMisfit || !anyFaulty) return;
  const bool atInput = examination.layer(first->layer).pair.by == PairedBy::Input;
  if (!atInput && 2 * misfits < judged) return;

  const RangeFit fit(examination, *first);
  Suspect suspect{.finding = examination.findingAt(
                      first->layer, FindingKind::InputRange,
                      tr("The inputs are not in the range that the model was calibrated for."),
                      tr("“{}” was calibrated for {:.4g} to {:.4g}, but these inputs give it {:.4g} to "
                         "{:.4g}. In all, {} of {} ranges do not fit their values.",
                         examination.nameOf(first->layer), fit.range.lowest, fit.range.highest,
                         fit.observed.lowest, fit.observed.highest, misfits, judged),
                      tr("Check the scaling and normalization of the inputs (0 to 1 against 0 to 255 is the "
                         "usual slip), and calibrate on the same.")),
                  .remedy = tr("Fitting all ranges to these inputs")};
  suspect.finding.picture = valuesAgainst(examination.valuesOf(first->layer), fit.range,
                                          tr("The reference's values and the range"));
  suspect.repair = examination.refitRanges([&](const ActivationRounding& rounding) {
    suspect.explains.insert(rounding.layer);
    return true;
  });
  std::erase_if(examination.suspects,
                [&](const Suspect& other) { return other.finding.layer == first->layer; });
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
