// weights-differ: the files come from different checkpoints.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/bias_scale.h"
#include "core/analysis/diagnosis/rules/rules.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Bias correction moves biases on purpose, but by less than this.
constexpr double kSameBiasDb = 10;

/// A bias that is too small to show in the layer's own error is not worth a trial.
constexpr double kBiasShowsDb = 20;

bool biasesDiffer(const Sided<LinearPart>& linear) {
  const auto& [reference, quantized] = linear;
  if (!reference.biasKnown || !quantized.biasKnown) return false;
  return sqnrDbOf(toFloat(Tensor::list(reference.bias)), toFloat(Tensor::list(quantized.bias))) < kSameBiasDb;
}

}  // namespace

void examineOtherWeights(Examination& examination) {
  const std::vector<LayerResult>& layers = examination.comparison.layers;
  Suspect suspect{.dependsOnData = false, .ofWeights = true, .remedy = tr("Using the reference's weights")};
  std::vector<double> figures;
  int worst = kNone;
  std::map<FixKind, std::vector<int>> restored;
  // Other kinds account for those of their layers, and one finding stands for all the rest.
  std::set<int> accounted;
  for (const Suspect& other : examination.suspects) {
    if (other.ofWeights) accounted.insert(other.covers.begin(), other.covers.end());
  }
  for (const WeightEvidence& evidence : examination.weights) {
    const int index = evidence.layer;

    figures.push_back(std::clamp(evidence.actualSqnrDb, -20.0, 100.0));
    const bool weightsDiffer = evidence.differ;
    const bool biasDiffers = biasesDiffer(evidence.linear) && layers[index].own.rank() <= kBiasShowsDb &&
                             !scalesExplainBias(examination, evidence);
    if (accounted.contains(index) || (!weightsDiffer && !biasDiffers)) continue;

    if (weightsDiffer) suspect.covers.insert(index);
    suspect.alwaysTold = suspect.alwaysTold || weightsDiffer;
    suspect.explains.insert(index);
    // Unrounded weights would gain on any model with few bits, and so convict a corrected bias.
    restored[weightsDiffer ? FixKind::RestoreWeights : FixKind::RestoreBiases].push_back(index);
    if (worst == kNone || layers[index].own.rank() < layers[worst].own.rank()) worst = index;
  }
  if (worst == kNone) return;
  for (const auto& [kind, places] : restored) suspect.fixes.push_back(examination.fixAt(kind, places));

  const std::string& name = examination.nameOf(worst);
  const std::size_t count = suspect.explains.size();
  suspect.finding = examination.findingAt(
      worst, FindingKind::WeightsDiffer,
      count == 1 ? tr("The weights or bias of “{}” differ from the reference's by more than rounding.", name)
                 : tr("The weights of {} layers differ from the reference's by more than rounding, most of "
                      "all in “{}”.",
                      count, name),
      tr("{} of the {} layers with weights differ. In “{}” the weights keep {} and the layer's own SQNR is "
         "{}. All figures from there on include this difference.",
         count, figures.size(), name, layers[worst].weights->error.text(), layers[worst].own.text()),
      tr("Compare with the float model that this one was made from. If it was fine-tuned or its channels "
         "were rescaled, export the float model after that step."));
  suspect.finding.picture = Picture{.title = tr("The weights against the reference's"),
                                    .xLabel = tr("layer with weights"),
                                    .yLabel = tr("SQNR (dB)"),
                                    .bars = figures};
  // The ranges from there on were calibrated for the other weights.
  const int first = *suspect.explains.begin();
  if (!suspect.alwaysTold) {
    suspect.remedy = tr("Restoring the bias");
  } else if (const Fixes ranges = examination.rangesToSuit(first); !ranges.empty()) {
    addFixes(suspect.fixes, ranges);
    suspect.remedy = tr("Using the reference's weights, with ranges to suit,");
  }
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
