// activation-lost: a Relu or Clip is gone, and no range does its work.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {

namespace {

/// Fewer values past the bounds are the rounding of a range's ends.
constexpr double kEscapedShare = 0.005;

}  // namespace

void examineLostActivations(Examination& examination) {
  for (int index = 0; index < examination.comparison.layers.size(); ++index) {
    const Layer& layer = examination.layer(index);
    const Bounds bounds = layer.absorbedClamp;
    if (bounds == Bounds() || !examination.measured(index)) continue;
    const auto rounding = std::ranges::find_if(examination.roundings, [&](const ActivationRounding& each) {
      return each.layer == index && each.roundsLayer;
    });
    const bool rounded = rounding != examination.roundings.end();
    // A zero point's own rounding moves the ends of a range by up to half a step.
    const double slack =
        rounded && rounding->hasPlainRange() ? rounding->range().width() / rounding->steps() : 1e-6;
    const Histogram& values = examination.comparison.layers[index].histograms.quantized;
    const double escaped = shareOutside(values, {bounds.lowest - slack, bounds.highest + slack});
    if (escaped < kEscapedShare) continue;

    Suspect suspect{
        .finding = examination.findingAt(
            index, FindingKind::ActivationLost,
            tr("The activation of “{}” was removed, but nothing does its work.", examination.nameOf(index)),
            tr("The reference clamps this tensor to {:.4g} to {:.4g}. The quantized model has no such "
               "operator and holds {:.4g} to {:.4g}: {:.1f}% of its values lie outside.",
               bounds.lowest, bounds.highest, values.lowest, values.highest, 100 * escaped),
            tr("Keep the activation as a node, or give the tensor a range that ends where the activation "
               "does.")),
        .dependsOnData = false,
        .fixes = {examination.fixAt(FixKind::RestoreActivations, {index})},
        .remedy = tr("Putting the activation back")};
    const Range allowed{std::isfinite(bounds.lowest) ? bounds.lowest : values.lowest,
                        std::isfinite(bounds.highest) ? bounds.highest : values.highest};
    suspect.finding.picture =
        valuesAgainst(values, allowed, tr("The quantized model's values and what the activation allows"));
    const StepId last =
        examination.pair.groupOf(layer, Side::Quantized).stages[layer.lastStage.quantized].step;
    if (last == kNone) continue;
    suspect.covers = {index};
    examination.suspects.push_back(std::move(suspect));
  }
}

}  // namespace ql
