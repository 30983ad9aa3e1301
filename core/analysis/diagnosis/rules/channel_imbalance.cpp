// channel-imbalance: one scale serves weight channels of very different size.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/weight_rounding.h"

namespace ql {

bool examineChannelBalance(Examination& examination, const WeightEvidence& evidence) {
  if (evidence.quantizer == nullptr || !evidence.quantizer->quantization.perTensor()) return false;
  const Quantization& given = evidence.quantizer->quantization;
  const Tensor& reference = evidence.weights.values.reference;
  const std::vector<double> largest = largestAlong(reference, 0);
  std::vector<double> live = largest;
  std::erase(live, 0);
  if (live.size() < 2) return false;
  std::ranges::sort(live);
  // The median misses damage to a minority, so the smallest tenth counts too, at a higher bar.
  const double median = live[(live.size() - 1) / 2];
  const double faint = live[(live.size() - 1) / 10];
  const double ratio = std::max(live.back() / median, live.back() / faint / 4);
  const double faulty = std::max(8.0, faultyRatio(given.grid) * 0.8);
  if (ratio < faulty / 2) return false;

  const double small = live.back() / median >= ratio ? median : faint;
  const double step = std::abs(given.scale.item());
  Suspect suspect{
      .finding = examination.findingAt(
          evidence.layer, FindingKind::ChannelImbalance,
          tr("One scale serves weight channels of very different size in “{}”.",
             examination.nameOf(evidence.layer)),
          tr("The largest channel reaches {:.4g}, which is {:.0f} times the {:.4g} of the small ones. At a "
             "step of {:.4g}, those keep about {:.0f} levels.",
             live.back(), live.back() / small, small, step, 1 + 2 * std::floor(small / step + 0.5)),
          evidence.weights.folded
              ? tr("Quantize these weights per channel. A batch norm was folded into them: look for channels "
                   "with a variance near zero.")
              : tr("Quantize these weights per channel, or equalize the channels first.")),
      .strong = ratio >= faulty,
      .dependsOnData = false,
      .repair = withWeights(examination.pair, examination.layer(evidence.layer), evidence.weights,
                            roundedToFit(reference, *evidence.quantizer, true)),
      .remedy = tr("One scale for each channel")};
  // The bias was rounded with the same coarse scale.
  suspect.repair.add(
      withReferenceBias(examination.pair, examination.layer(evidence.layer), evidence.weights));
  suspect.finding.picture = Picture{.title = tr("Each channel's largest weight, and one step of the scale"),
                                    .xLabel = tr("channel"),
                                    .yLabel = tr("largest magnitude"),
                                    .bars = largest,
                                    .band = std::pair(0.0, step)};
  examination.suspects.push_back(std::move(suspect));
  return true;
}

}  // namespace ql
