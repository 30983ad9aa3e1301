// bias-scale: a bias has the wrong scale, or does not fit its integers.
#include "core/analysis/diagnosis/rules/bias_scale.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"
#include "core/analysis/diagnosis/rules/runtime_risks.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Past the end of the integers by more than rounding.
constexpr double kOverflows = 1.1;
/// Float32's rounding of a product of scales moves it by far less.
constexpr double kSameScale = 0.02;
/// What a bias may differ by beyond one step, as a share of its size.
constexpr double kBiasSlack = 0.01;
/// Codes of a small bias are coarse, so its factor is known only this well, and not in every channel.
constexpr double kSameFactor = 0.1;
constexpr double kMostChannelsAlike = 0.7;
constexpr std::size_t kFewestChannels = 3;

std::optional<BiasScales> scalesOf(const PreparedPair& pair, const Layer& layer,
                                   const Sided<LinearPart>& linear) {
  const Anatomy& model = pair.anatomy(Side::Quantized);
  const auto& [reference, quantized] = linear;
  if (!reference.biasKnown || !quantized.biasKnown) return std::nullopt;
  const Group& group = pair.groupOf(layer, Side::Quantized);
  const StepId next =
      group.stages.size() > 1 ? std::min(group.stages[1].step, quantized.lastStep) : quantized.lastStep;
  return biasScalesOf(model.flow(), *model.headOf(group), model.plan().step(next));
}

std::int64_t scaleIndexOf(const Quantization& bias, const Sided<LinearPart>& linear, std::size_t channel) {
  return bias.scale.size() == linear.reference.bias.size() ? static_cast<std::int64_t>(channel) : 0;
}

bool withinRounding(const Quantization& bias, const Sided<LinearPart>& linear) {
  const auto& [reference, quantized] = linear;
  for (std::size_t channel = 0; channel < reference.bias.size(); ++channel) {
    const double step = bias.scale.at(scaleIndexOf(bias, linear, channel)) * quantized.factor[channel];
    const double wanted = reference.bias[channel];
    if (std::abs(quantized.bias[channel] - wanted) > std::abs(step) + kBiasSlack * std::abs(wanted))
      return false;
  }
  return true;
}

/// Each channel's bias, as a share of what its integers hold.
std::vector<double> fillsOf(const BiasScales& scales, const Sided<LinearPart>& linear) {
  std::vector<double> fills;
  for (std::size_t channel = 0; channel < linear.reference.bias.size(); ++channel) {
    const auto [lowest, highest] = scales.bias.rangeAt(scaleIndexOf(scales.bias, linear, channel));
    const double wanted = linear.reference.bias[channel];
    fills.push_back(wanted / linear.quantized.factor[channel] / (wanted < 0 ? lowest : highest));
  }
  return fills;
}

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
                       (oneScale ? scales.bias.scale.at(scaleIndexOf(scales.bias, linear, channel)) : 1));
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

/// A bias takes its scale from the weights', so making room for it rounds those more coarsely.
Repair withLargerWeightScales(const Examination& examination, const WeightEvidence& evidence,
                              const std::vector<double>& needed) {
  Quantization larger = evidence.quantizer->quantization;
  const bool perChannel = larger.scale.size() == std::ssize(needed);
  const Tensor factors = perChannel ? Tensor::list(needed) : Tensor::scalar(std::ranges::max(needed));
  larger.scale = binary(BinaryOp::Mul, toFloat(larger.scale),
                        toFloat(binary(BinaryOp::Max, factors, Tensor::scalar(1.0))));
  const WeightPair weights = examination.weightsOf(evidence);
  const Tensor values = roundedAsStored(weights, weights.values.reference, larger);
  return values ? withWeights(examination.pair, examination.layer(evidence.layer), weights, values)
                : Repair();
}

}  // namespace

bool biasIsOnlyRounded(const PreparedPair& pair, const Layer& layer, const Sided<LinearPart>& linear) {
  const auto scales = scalesOf(pair, layer, linear);
  return scales && withinRounding(scales->bias, linear);
}

std::optional<double> BiasScales::mismatch() const {
  const auto distance = [](double ratio) { return std::abs(std::log(std::abs(ratio))); };
  if (ratios.empty()) return std::nullopt;
  const double worst = std::ranges::max(ratios, {}, distance);
  return distance(worst) > kSameScale ? std::optional(worst) : std::nullopt;
}

Picture BiasScales::picture() const {
  return {.title = tr("The bias scale over input scale × weight scale"),
          .xLabel = tr("channel"),
          .yLabel = tr("ratio"),
          .bars = ratios,
          .band = std::pair(0.98, 1.02)};
}

std::optional<BiasScales> biasScalesOf(const DataFlow& flow, const Step& head, const Step& last) {
  SlotId bias = flow.biasOf(head);
  const bool separate = bias == kNone && last.meaning.op == "Add" && last.inputs.size() == 2;
  if (separate) bias = last.inputs[flow.plan().isConstant(last.inputs[0]) ? 0 : 1];
  BiasScales scales{.bias = flow.quantizationBehind(bias)};
  if (!scales.bias.scale || flow.weightsOf(head) == kNone) return std::nullopt;
  const Quantization input = flow.quantizationBehind(head.inputs[0]);
  const Quantization weights = flow.quantizationBehind(flow.weightsOf(head));
  const std::int64_t count = std::max(scales.bias.scale.size(), weights.scale.size());
  const auto spreads = [&](const Quantization& each) {
    return each.perTensor() || each.scale.size() == count;
  };
  if (scales.bias.grid.bits() < 32 || !input.perTensor() || !spreads(weights) || !spreads(scales.bias))
    return scales;
  const auto scaleAt = [](const Quantization& each, std::int64_t index) {
    return each.scale.at(each.perTensor() ? 0 : index);
  };
  for (std::int64_t index = 0; index < count; ++index) {
    // A product below float32's normal range cannot have been stored as it is.
    const double product = input.scale.item() * scaleAt(weights, index);
    scales.ratios.push_back(std::isnormal(static_cast<float>(product)) ? scaleAt(scales.bias, index) / product
                                                                       : 1);
  }
  return scales;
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
  const auto scales = scalesOf(examination.pair, examination.layer(evidence.layer), evidence.linear);
  return scales && (withinRounding(scales->bias, evidence.linear) || scales->mismatch() ||
                    impliedRatio(*scales, evidence.linear) ||
                    std::ranges::max(fillsOf(*scales, evidence.linear)) > kOverflows);
}

namespace {

void examineBiasOf(Examination& examination, const WeightEvidence& evidence) {
  const Layer& layer = examination.layer(evidence.layer);
  const auto& [reference, quantized] = evidence.linear;
  const auto scales = scalesOf(examination.pair, layer, evidence.linear);
  if (!scales || evidence.differ) return;

  const bool wrong = !withinRounding(scales->bias, evidence.linear);
  const std::vector<double> needed = fillsOf(*scales, evidence.linear);
  const std::int64_t saturated = std::ranges::count_if(needed, [](double fill) { return fill > kOverflows; });
  const std::string& name = examination.nameOf(evidence.layer);
  const std::optional<double> ratio = scales->mismatch() || !wrong || saturated > 0
                                          ? scales->mismatch()
                                          : impliedRatio(*scales, evidence.linear);
  const std::string advice = fusedBiasAdvice();
  if (ratio && !wrong) {
    RuntimeRisk risk{examination.findingAt(evidence.layer, FindingKind::RuntimeRisk, fusedBiasTitle(name),
                                           fusedBiasEvidence(*ratio), advice)};
    risk.finding.picture = scales->picture();
    Sided<LinearPart> fused{quantized, quantized};
    for (std::size_t channel = 0; channel < quantized.bias.size(); ++channel)
      fused.reference.bias[channel] /= scales->ratios[channel % scales->ratios.size()];
    risk.emulation = withReferenceBias(examination.pair, layer, {.linear = fused});
    addRisk(examination, std::move(risk));
  }
  if (!wrong || (!ratio && saturated == 0)) return;

  Suspect suspect{.dependsOnData = false,
                  .alwaysTold = ratio.has_value(),
                  .ofWeights = true,
                  .repair = withReferenceBias(examination.pair, layer, {.linear = evidence.linear})};
  if (ratio) {
    suspect.finding = examination.findingAt(
        evidence.layer, FindingKind::BiasScale, fusedBiasTitle(name),
        tr("It is {:.3g} times that product, and the bias keeps only {} against the reference's.", *ratio,
           formatDecibels(
               sqnrDbOf(toFloat(Tensor::list(reference.bias)), toFloat(Tensor::list(quantized.bias))))),
        advice);
    suspect.finding.picture = scales->picture();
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
                                      .band = std::pair(0.0, 1.0)};
    if (!scales->ratios.empty() && evidence.quantizer != nullptr)
      suspect.repair.add(withLargerWeightScales(examination, evidence, needed));
    suspect.remedy = tr("A scale that holds the bias");
  }
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace

void examineBiases(Examination& examination) {
  for (const WeightEvidence& evidence : examination.weights) examineBiasOf(examination, evidence);
}

}  // namespace ql
