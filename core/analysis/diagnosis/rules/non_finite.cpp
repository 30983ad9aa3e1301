// non-finite: the first tensor to hold NaN or infinity that the reference does not.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {

namespace {

/// An epsilon is added, then goes through a root, before something is divided by it.
constexpr int kLayersAfterEpsilon = 4;

/// A small constant that became 0, shortly before the first NaN.
bool examineUnderflow(Examination& examination, int first) {
  const RoundingSites& sites = examination.sites;
  const std::vector<int> vanished = sites.where(
      [](const RoundingSite& site) { return site.number.quantized == 0 && site.number.reference != 0; });
  const auto cause = std::ranges::find_if(vanished, [&](int site) {
    return sites[site].layer != kNone && sites[site].layer <= first &&
           first - sites[site].layer <= kLayersAfterEpsilon;
  });
  if (cause == vanished.end()) return false;
  const RoundingSite& site = sites[*cause];
  Suspect suspect{.finding = examination.findingAt(
                      site.layer, FindingKind::NonFinite,
                      tr("The epsilon of “{}” underflows to 0, which gives NaN or infinity.",
                         examination.nameOf(site.layer)),
                      tr("The constant is {:.3g} in the reference and 0 in the quantized model. “{}” is then "
                         "the first tensor to hold NaN or infinity, in {} values.",
                         site.number.reference, examination.nameOf(first),
                         examination.comparison.layers[first].accumulated.nonFiniteActual),
                      tr("Raise the epsilon to what its type can hold, such as 1e-4 for float16, or keep "
                         "this norm in float32.")),
                  .alwaysTold = true,
                  .fixes = {{FixKind::RaiseEpsilon}},
                  .remedy = tr("An epsilon of 1e-4")};
  for (int later = site.layer; later < examination.comparison.layers.size(); ++later)
    suspect.explains.insert(later);
  examination.suspects.push_back(std::move(suspect));
  return true;
}

/// Those of `first`, of each layer whose values pass `largest`, and of the layers that read any of them.
std::vector<int> roundingsThatOverflow(const Examination& examination, int first, double largest) {
  const std::vector<Group>& groups = examination.pair.anatomy(Side::Reference).groups();
  std::set<int> affected;
  for (int index = 0; index < examination.comparison.layers.size(); ++index) {
    const auto [lowest, highest] = examination.measurements.references[index].extremes();
    const bool overflows = examination.measured(index) && std::max(-lowest, highest) > largest;
    if (index != first && !overflows) continue;
    const int group = examination.layer(index).pair.groups.reference;
    affected.insert(group);
    affected.insert(groups[group].consumers.begin(), groups[group].consumers.end());
  }
  return examination.sites.where([&](const RoundingSite& site) {
    return site.layer != kNone && affected.contains(examination.layer(site.layer).pair.groups.reference);
  });
}

}  // namespace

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

  if (examineUnderflow(examination, index)) return;

  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  const DType type = model.sighting(first->values.quantized)->type;
  const Histogram values = examination.valuesOf(index);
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
    suspect.fixes =
        examination.patcher.fixesRemoving(roundingsThatOverflow(examination, index, infoOf(type).highest));
    suspect.remedy = tr("Keeping the nodes with such values in float32");
  } else {
    suspect.fixes = {examination.fixAt(FixKind::RestoreNodes, {index})};
    suspect.remedy = tr("Computing this layer as the reference does");
  }
  for (int later = index; later < layers.size(); ++later) suspect.explains.insert(later);
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
