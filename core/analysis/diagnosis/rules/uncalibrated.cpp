// uncalibrated: the ranges are a tool's defaults, which no data set.

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/range_fit.h"
#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// Calibration gives no two unrelated tensors the very same range.
constexpr std::size_t kFewestAlike = 3;
constexpr double kMostOfThem = 0.75;

/// A Relu6 and a Sigmoid fill a range that is the same everywhere, and a position of the point has few
/// values.
bool isNatural(const Examination& examination, const ActivationRounding& rounding) {
  const RangeFit fit = rangeFitOf(examination, rounding);
  const bool fits = !fit.clips() && !fit.isWide();
  return fits && rounding.quantizer->quantization.scale.item() != 1;
}

}  // namespace

void examineCalibration(Examination& examination) {
  std::map<std::pair<double, double>, std::vector<const ActivationRounding*>> byRange;
  std::set<int> ties;
  for (const ActivationRounding& rounding : examination.roundings) {
    if (!canJudgeRange(examination, rounding) || !ties.insert(rounding.tie).second) continue;
    byRange[{rounding.range().lowest, rounding.range().highest}].push_back(&rounding);
  }
  const auto most =
      std::ranges::max_element(byRange, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == byRange.end()) return;
  const auto& [range, alike] = *most;
  const Quantizer& quantizer = *alike.front()->quantizer;
  const auto natural = std::ranges::count_if(
      alike, [&](const ActivationRounding* each) { return isNatural(examination, *each); });
  if (alike.size() < kFewestAlike ||
      static_cast<double>(alike.size()) < kMostOfThem * static_cast<double>(ties.size()) ||
      2 * natural > std::ssize(alike) ||
      (quantizer.powerOfTwo() && quantizer.quantization.scale.item() != 1 && alike.size() < ties.size()))
    return;

  const int layer = alike.front()->layer;
  const RangeFit fit = rangeFitOf(examination, *alike.front());
  Suspect suspect{
      .finding = examination.findingAt(
          layer, FindingKind::Uncalibrated,
          tr("The ranges are defaults: no data was run through the model to set them."),
          tr("{} of the {} ranges are all {:.4g} to {:.4g}, with a scale of {:.4g}. The values of “{}” reach "
             "{:.4g} to {:.4g}.",
             alike.size(), ties.size(), range.first, range.second, quantizer.quantization.scale.item(),
             examination.nameOf(layer), fit.observed.lowest, fit.observed.highest),
          tr("Run calibration samples through the prepared model before converting it."))};
  suspect.finding.picture =
      valuesAgainst(examination.valuesOf(layer), fit.range, tr("The reference's values and the range"));
  refitAllRanges(examination, suspect);
  suspect.covers = suspect.explains;
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
