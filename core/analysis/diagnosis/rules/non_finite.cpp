// non-finite: the first tensor to hold NaN or infinity that the reference does not.
#include <algorithm>

#include "core/analysis/diagnosis/examination.h"

namespace ql {

void examineNonFinite(Examination& examination) {
  const std::vector<LayerResult>& layers = examination.comparison.layers;
  const auto first = std::ranges::find(layers, Outcome::NonFinite,
                                       [](const LayerResult& layer) { return layer.accumulated.outcome; });
  if (first == layers.end()) return;
  const auto index = static_cast<int>(first - layers.begin());
  const ErrorFigures& figures = first->accumulated;
  const std::string& name = examination.nameOf(index);
  if (figures.nonFiniteReference >= figures.nonFiniteActual) {
    Finding finding = examination.findingAt(
        index, FindingKind::NonFinite, tr("The reference itself holds NaN or infinity in “{}”.", name),
        tr("{} of its {} values are not finite, so nothing after it can be judged.",
           figures.nonFiniteReference, figures.count),
        "");
    finding.advice = tr("Check the inputs, and the float model on its own.");
    finding.severity = Severity::Warning;
    examination.remarks.push_back(std::move(finding));
    return;
  }

  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  const DType type = model.sighting(first->values.quantized)->type;
  const Histogram& values = examination.valuesOf(index);
  const double reach = std::max(-values.lowest, values.highest);
  Suspect suspect{
      .finding = examination.findingAt(
          index, FindingKind::NonFinite, tr("“{}” is the first tensor to hold NaN or infinity.", name),
          tr("{} of its {} values are not finite. The reference reaches {:.5g} here, and {} ends at {:.5g}.",
             figures.nonFiniteActual, figures.count, reach, nameOf(type), infoOf(type).highest),
          tr("Keep this node in float32 or scale its values down; for an attention mask, use a finite "
             "constant such as -10000.")),
      .alwaysTold = std::ranges::any_of(examination.comparison.outputs, [](const OutputResult& output) {
        return output.error.outcome == Outcome::NonFinite;
      })};
  suspect.finding.picture =
      type == DType::Float16
          ? valuesAgainst(values, {infoOf(type).lowest, infoOf(type).highest},
                          tr("The reference's values and the range of float16"))
          : valuesAgainst(values, {values.lowest, values.highest}, tr("The reference's values"));
  if (isNarrowFloat(type)) {
    // Plain float32 would also take away the rounding, and so gain on any half-precision model.
    const auto change = std::make_shared<const Change>(Change{.precision = Precision::NoOverflow});
    for (const StepId step : model.flow().steps()) {
      if (!model.flow().dataInputs(model.plan().step(step)).empty()) suspect.repair.steps[step] = change;
    }
    suspect.remedy = tr("Computing with the range of float32");
  } else {
    suspect.repair.recomputed = {index};
    suspect.remedy = tr("Computing this layer as the reference does");
  }
  for (int later = index; later < layers.size(); ++later) suspect.explains.insert(later);
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
