// channel-imbalance: one scale serves weight channels of very different size.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// The smallest tenth of a sound layer's channels is up to this much smaller than its median one.
constexpr double kFaintAllowance = 4;
/// Three bits lost. Trained layers reach that without any fault.
constexpr double kLeastFaultyRatio = 8;
/// Their extremes are known exactly, unlike an activation's.
constexpr double kWeightsHaveLessSlack = 0.8;

void examineBalanceOf(Examination& examination, const WeightEvidence& evidence) {
  if (evidence.quantizer == nullptr || !evidence.quantizer->quantization.perTensor()) return;
  const Quantization& given = evidence.quantizer->quantization;
  const std::vector<double>& largest = evidence.largest;
  std::vector<double> live = largest;
  std::erase(live, 0);
  if (live.size() < 2) return;
  const double most = std::ranges::max(live);
  // The median misses damage to a minority, so the smallest tenth counts too, at a higher bar.
  const double median = nthSmallest(live, (live.size() - 1) / 2);
  const double faint = nthSmallest(live, (live.size() - 1) / 10);
  const double ratio = std::max(most / median, most / faint / kFaintAllowance);
  const double faulty = std::max(kLeastFaultyRatio, faultyRatio(given.grid) * kWeightsHaveLessSlack);
  if (ratio < faulty / 2) return;

  const double small = most / median >= ratio ? median : faint;
  const double step = std::abs(given.scale.item());
  Suspect suspect{
      .finding = examination.findingAt(
          evidence.layer, FindingKind::ChannelImbalance,
          tr("One scale serves weight channels of very different size in “{}”.",
             examination.nameOf(evidence.layer)),
          tr("The largest channel reaches {:.4g}, which is {:.0f} times the {:.4g} of the small ones. At a "
             "step of {:.4g}, those keep about {:.0f} levels.",
             most, most / small, small, step, 1 + 2 * std::floor(small / step + 0.5)),
          examination.comparison.layers[evidence.layer].weights->folded
              ? tr("Quantize these weights per channel. A batch norm was folded into them: look for channels "
                   "with a variance near zero.")
              : tr("Quantize these weights per channel, or equalize the channels first.")),
      .strong = ratio >= faulty,
      .dependsOnData = false,
      .ofWeights = true,
      .fixes = {examination.fixAt(FixKind::PerChannel, {evidence.layer})},
      .remedy = tr("One scale for each channel")};
  suspect.finding.picture = Picture{.title = tr("Each channel's largest weight, and one step of the scale"),
                                    .xLabel = tr("channel"),
                                    .yLabel = tr("largest magnitude"),
                                    .bars = largest,
                                    .band = std::pair(0.0, step),
                                    .bandLabel = tr("one step"),
                                    .logarithmic = true};
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace

void examineChannelBalance(Examination& examination) {
  for (const WeightEvidence& evidence : examination.weights) examineBalanceOf(examination, evidence);
}

}  // namespace ql
