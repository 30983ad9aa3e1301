// clipping and wide-range, of weights.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"

namespace ql {
namespace {

/// Cutting the largest weights on purpose costs far less than this.
constexpr double kClippedBadlyDb = 15;

/// Tools keep 4-bit codes in int8. The range then looks far too wide, but the weights span exactly the
/// steps of a narrower grid.
bool fitsFewerBits(const Tensor& weights, const Quantizer& quantizer) {
  const Tensor& scale = quantizer.quantization.scale;
  const Ints axes = axesFrom(scale.size() == 1 ? 0 : 1, weights.rank());
  const Tensor lowest = reduce(ReduceOp::Min, weights, axes, false);
  const Tensor highest = reduce(ReduceOp::Max, weights, axes, false);
  if (lowest.size() != scale.size()) return false;
  std::vector<double> spans;
  for (std::int64_t index = 0; index < scale.size(); ++index) {
    const double below = std::max(0.0, -lowest.at(index));
    const double above = std::max(0.0, highest.at(index));
    const double width = quantizer.symmetric() ? 2 * std::max(below, above) : below + above;
    if (width > 0 && scale.at(index) != 0) spans.push_back(width / std::abs(scale.at(index)));
  }
  const double span = medianOf(spans);
  const double steps = std::round(span);
  const double levels = std::exp2(std::ceil(std::log2(steps)));
  return steps >= 2 && std::abs(span / steps - 1) < 1e-3 && levels - steps <= 2;
}

void examineWeightRangeOf(Examination& examination, const WeightEvidence& evidence) {
  if (evidence.quantizer == nullptr || std::isnan(evidence.roundingSqnrDb)) return;
  const Quantization& given = evidence.quantizer->quantization;
  // Fitting scales gives at best about 6 dB a bit: no need to try where that much is kept.
  if (evidence.roundingSqnrDb > ordinaryDb(given.grid.bits())) return;
  const WeightPair weights = examination.weightsOf(evidence);
  const Tensor& reference = weights.values.reference;
  const Tensor fitted = roundedToFit(reference, *evidence.quantizer, !given.perTensor());
  const double fittedSqnrDb = sqnrDbOf(reference, fitted);
  const double lossDb = fittedSqnrDb - evidence.roundingSqnrDb;

  // The channels' median decides which way the scales are off.
  const std::vector<double>& largest = evidence.largest;
  std::vector<double> reaches;
  reaches.reserve(given.scale.size());
  for (std::int64_t index = 0; index < given.scale.size(); ++index)
    reaches.push_back(std::max(-given.rangeAt(index).first, given.rangeAt(index).second));
  const double reach = medianOf(reaches);
  const double needed = given.perTensor() ? std::ranges::max(largest) : medianOf(largest);
  const bool narrow = reach < needed;
  if (narrow ? lossDb < std::min(kClippedBadlyDb, fittedSqnrDb / 2)
             : reach < needed * faultyRatio(given.grid) / 2)
    return;
  if (!narrow && fitsFewerBits(reference, *evidence.quantizer)) return;

  const std::string& name = examination.nameOf(evidence.layer);
  Suspect suspect{
      .finding = examination.findingAt(
          evidence.layer, narrow ? FindingKind::Clipping : FindingKind::WideRange,
          narrow ? tr("The range of the weights of “{}” is too narrow, and they saturate.", name)
                 : tr("The range of the weights of “{}” is {:.0f} times too wide.", name, reach / needed),
          tr("The range reaches {:.4g}, and the weights {:.4g}. They keep {}, where fitting scales give {}.",
             reach, needed, formatDecibels(evidence.roundingSqnrDb), formatDecibels(fittedSqnrDb)),
          ""),
      .dependsOnData = false,
      .ofWeights = true,
      .fixes = {examination.fixAt(FixKind::FitWeightScales, {evidence.layer})},
      .remedy = tr("Fitting the scales to the weights"),
      .covers = {evidence.layer}};
  suspect.finding.advice =
      tr("Take the scales from these weights' own extremes, after any batch norm has been folded in.");
  suspect.finding.picture =
      valuesAgainst(histogramOf(reference), {-reach, reach}, tr("The reference's weights and the range"));
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace

void examineWeightRanges(Examination& examination) {
  for (const WeightEvidence& evidence : examination.weights) examineWeightRangeOf(examination, evidence);
}

}  // namespace ql
