// bias-scale: a bias has the wrong scale, or does not fit its integers.
#include "core/analysis/diagnosis/rules/bias_scale.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"
#include "core/analysis/diagnosis/rules/runtime_risks.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Codes of a small bias are coarse, so its factor is known only this well, and not in every channel.
constexpr double kSameFactor = 0.1;
constexpr double kMostChannelsAlike = 0.7;
constexpr std::size_t kFewestChannels = 3;

/// An integer operator states no scale for its bias. Codes that were made with another one give a bias that
/// is the reference's times one factor, or times each channel's own scale. This gives that other scale over
/// the implied one.
std::optional<double> impliedRatio(const BiasScales& scales, const Sided<LinearPart>& linear) {
  const auto& [reference, quantized] = linear;
  if (scales.ratios.empty() || reference.bias.size() < kFewestChannels) return std::nullopt;
  for (const bool oneScale : {false, true}) {
    std::vector<double> ratios;
    std::vector<double> others;
    for (std::size_t channel = 0; channel < reference.bias.size(); ++channel) {
      if (quantized.bias[channel] == 0) continue;
      ratios.push_back(reference.bias[channel] / quantized.bias[channel]);
      others.push_back(ratios.back() *
                       (oneScale ? scales.bias.scale.at(scales.scaleIndexOf(linear, channel)) : 1));
    }
    // A bias that was corrected for the weights' rounding is still about the reference's.
    const auto near =
        std::ranges::count_if(ratios, [](double ratio) { return std::abs(ratio - 1) < kSameFactor; });
    if (static_cast<double>(near) >= kMostChannelsAlike * static_cast<double>(ratios.size()))
      return std::nullopt;
    const double typical = medianOf(others);
    const auto alike = std::ranges::count_if(
        others, [&](double other) { return std::abs(other / typical - 1) < kSameFactor; });
    if (typical > 0 &&
        static_cast<double>(alike) >= kMostChannelsAlike * static_cast<double>(reference.bias.size()) &&
        (oneScale || std::abs(std::log(typical)) > kSameFactor))
      return medianOf(ratios);
  }
  return std::nullopt;
}

}  // namespace

Picture pictureOf(const BiasScales& scales) {
  return {.title = tr("The bias scale over input scale × weight scale"),
          .xLabel = tr("channel"),
          .yLabel = tr("ratio"),
          .bars = scales.ratios,
          .band = std::pair(0.98, 1.02),
          .bandLabel = tr("as it should be")};
}

std::string fusedBiasTitle(const std::string& name) {
  return tr("The bias scale of “{}” is not input scale × weight scale.", name);
}

std::string fusedBiasEvidence(double ratio) {
  return tr(
      "It is {:.3g} times that product. A runtime that fuses the node into an integer kernel ignores the "
      "stated scale, and so adds another bias than the file describes.",
      ratio);
}

std::string fusedBiasAdvice() {
  return tr("Quantize the bias again, with input scale × weight scale as its scale.");
}

bool scalesExplainBias(const Examination& examination, const WeightEvidence& evidence) {
  const auto scales = biasScalesOf(examination.pair, examination.layer(evidence.layer), evidence.linear);
  return scales && (scales->onlyRound(evidence.linear) || scales->mismatch() ||
                    impliedRatio(*scales, evidence.linear) ||
                    std::ranges::max(scales->fillsOf(evidence.linear)) > BiasScales::kOverflows);
}

namespace {

void examineBiasOf(Examination& examination, const WeightEvidence& evidence) {
  const Layer& layer = examination.layer(evidence.layer);
  const auto& [reference, quantized] = evidence.linear;
  const auto scales = biasScalesOf(examination.pair, layer, evidence.linear);
  if (!scales || evidence.differ) return;

  const bool wrong = !scales->onlyRound(evidence.linear);
  const std::vector<double> needed = scales->fillsOf(evidence.linear);
  const std::int64_t saturated =
      std::ranges::count_if(needed, [](double fill) { return fill > BiasScales::kOverflows; });
  const std::string& name = examination.nameOf(evidence.layer);
  const std::optional<double> ratio = scales->mismatch() || !wrong || saturated > 0
                                          ? scales->mismatch()
                                          : impliedRatio(*scales, evidence.linear);
  const std::string advice = fusedBiasAdvice();
  if (ratio && !wrong) {
    RuntimeRisk risk{examination.findingAt(evidence.layer, FindingKind::RuntimeRisk, fusedBiasTitle(name),
                                           fusedBiasEvidence(*ratio), advice)};
    risk.finding.fixes = {examination.fixAt(FixKind::RequantizeBiases, {evidence.layer})};
    risk.finding.picture = pictureOf(*scales);
    Sided<LinearPart> fused{quantized, quantized};
    for (std::size_t channel = 0; channel < quantized.bias.size(); ++channel)
      fused.reference.bias[channel] /= scales->ratios[channel % scales->ratios.size()];
    risk.emulation = withReferenceBias(examination.pair, layer, fused);
    addRisk(examination, std::move(risk));
  }
  if (!wrong || (!ratio && saturated == 0)) return;

  Suspect suspect{.dependsOnData = false,
                  .alwaysTold = ratio.has_value(),
                  .ofWeights = true,
                  .fixes = {examination.fixAt(FixKind::RequantizeBiases, {evidence.layer})}};
  if (ratio) {
    suspect.finding = examination.findingAt(
        evidence.layer, FindingKind::BiasScale, fusedBiasTitle(name),
        tr("It is {:.3g} times that product, and the bias keeps only {} against the reference's.", *ratio,
           formatDecibels(
               sqnrDbOf(toFloat(Tensor::list(reference.bias)), toFloat(Tensor::list(quantized.bias))))),
        advice);
    suspect.finding.picture = pictureOf(*scales);
    suspect.remedy = tr("Restoring the bias");
  } else {
    suspect.finding = examination.findingAt(
        evidence.layer, FindingKind::BiasScale, tr("The bias of “{}” does not fit its integers.", name),
        tr("{} of its {} values lie outside what {} holds at their scale, by up to {:.3g} times.", saturated,
           needed.size(), scales->bias.grid.typeName(), std::ranges::max(needed)),
        tr("Give the bias a larger scale; where it follows from the weight scale, raise that for these "
           "channels, whose weights are nearly zero."));
    suspect.finding.picture = Picture{.title = tr("Each bias, as a share of what its integers hold"),
                                      .xLabel = tr("channel"),
                                      .yLabel = tr("share"),
                                      .bars = needed,
                                      .band = std::pair(0.0, 1.0),
                                      .bandLabel = tr("what fits")};
    suspect.remedy = tr("A scale that holds the bias");
  }
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace

void examineBiases(Examination& examination) {
  for (const WeightEvidence& evidence : examination.weights) examineBiasOf(examination, evidence);
}

}  // namespace ql
