// clipping and wide-range, of weights.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/weight_rounding.h"

namespace ql {

bool examineWeightRange(Examination& examination, const WeightEvidence& evidence) {
  if (evidence.quantizer == nullptr || std::isnan(evidence.roundingSqnrDb)) return false;
  const Quantization& given = evidence.quantizer->quantization;
  // Fitting scales gives at best about 6 dB a bit: no need to try where that much is kept.
  if (evidence.roundingSqnrDb > 6.02 * given.grid.bits() - 14) return false;
  const Tensor& reference = evidence.weights.values.reference;
  const Tensor fitted = roundedToFit(reference, *evidence.quantizer, !given.perTensor());
  const double fittedSqnrDb = sqnrDbOf(reference, fitted);
  const double lossDb = fittedSqnrDb - evidence.roundingSqnrDb;

  // The channels' median decides which way the scales are off.
  const std::vector<double> largest = largestAlong(reference, 0);
  std::vector<double> reaches;
  for (std::int64_t index = 0; index < given.scale.size(); ++index)
    reaches.push_back(std::max(-given.rangeAt(index).first, given.rangeAt(index).second));
  const double reach = medianOf(reaches);
  const double needed = given.perTensor() ? std::ranges::max(largest) : medianOf(largest);
  const bool narrow = reach < needed;
  if (narrow ? lossDb < std::min(15.0, fittedSqnrDb / 2) : reach < needed * faultyRatio(given.grid) / 2)
    return false;

  const std::string& name = examination.nameOf(evidence.layer);
  Suspect suspect{
      .finding = examination.findingAt(
          evidence.layer, narrow ? "clipping" : "wide-range",
          narrow ? tr("The range of the weights of “{}” is too narrow, and they saturate.", name)
                 : tr("The range of the weights of “{}” is {:.0f} times too wide.", name, reach / needed),
          tr("The range reaches {:.4g}, and the weights {:.4g}. They keep {}, where fitting scales give {}.",
             reach, needed, formatDecibels(evidence.roundingSqnrDb), formatDecibels(fittedSqnrDb)),
          ""),
      .dependsOnData = false,
      .repair = withWeights(examination.pair, examination.layer(evidence.layer), evidence.weights, fitted),
      .remedy = tr("Fitting the scales to the weights")};
  suspect.finding.advice =
      tr("Take the scales from these weights' own extremes, after any batch norm has been folded in.");
  suspect.finding.picture =
      valuesAgainst(histogramOf(reference), {-reach, reach}, tr("The reference's weights and the range"));
  examination.suspects.push_back(std::move(suspect));
  return true;
}

}  // namespace ql
