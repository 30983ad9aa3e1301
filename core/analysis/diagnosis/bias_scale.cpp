// bias-scale: a bias has the wrong scale, or does not fit its integers.
#include "core/analysis/diagnosis/bias_scale.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/weight_rounding.h"
#include "core/tensor/convert.h"

namespace ql {

std::optional<double> BiasScales::mismatch() const {
  const auto distance = [](double ratio) { return std::abs(std::log(std::abs(ratio))); };
  if (ratios.empty()) return std::nullopt;
  const double worst = std::ranges::max(ratios, {}, distance);
  return distance(worst) > 0.02 ? std::optional(worst) : std::nullopt;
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
  const bool separate = bias == kNone && last.meaning.op == "Add";
  if (separate) bias = last.inputs[flow.plan().isConstant(last.inputs[0]) ? 0 : 1];
  const auto quantizationBehind = [&](SlotId slot) {
    const StepId step = flow.roundingBehind(slot);
    return step == kNone ? Quantization() : flow.quantizationOf(step);
  };
  BiasScales scales{.bias = quantizationBehind(bias)};
  if (!scales.bias.scale || flow.weightsOf(head) == kNone) return std::nullopt;
  const Quantization input = quantizationBehind(head.inputs[0]);
  const Quantization weights = quantizationBehind(flow.weightsOf(head));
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

bool examineBias(Examination& examination, const WeightEvidence& evidence) {
  const Anatomy& model = examination.pair.anatomy(Side::Quantized);
  const Layer& layer = examination.layer(evidence.layer);
  const auto& [reference, quantized] = evidence.weights.linear;
  const auto scales =
      biasScalesOf(model.flow(), *model.headOf(examination.pair.groupOf(layer, Side::Quantized)),
                   model.plan().step(quantized.lastStep));
  if (!scales || !reference.biasKnown || !quantized.biasKnown) return false;

  std::int64_t saturated = 0;
  std::int64_t wrong = 0;
  std::vector<double> needed;
  for (std::size_t channel = 0; channel < reference.bias.size(); ++channel) {
    const std::int64_t index =
        scales->bias.scale.size() == reference.bias.size() ? static_cast<std::int64_t>(channel) : 0;
    const auto [lowest, highest] = scales->bias.rangeAt(index);
    const double wanted = reference.bias[channel];
    const double tolerance = std::abs(scales->bias.scale.at(index)) + 0.01 * std::abs(wanted);
    if (std::abs(quantized.bias[channel] - wanted) > tolerance) ++wrong;
    needed.push_back(wanted / quantized.factor[channel] / (wanted < 0 ? lowest : highest));
    if (needed.back() > 1.1) ++saturated;
  }
  const std::string& name = examination.nameOf(evidence.layer);
  const std::optional<double> ratio = scales->mismatch();
  const std::string advice = tr("Quantize the bias again, with input scale × weight scale as its scale.");
  if (ratio && wrong == 0) {
    Finding finding = examination.findingAt(evidence.layer, "runtime-risk", fusedBiasTitle(name),
                                            fusedBiasEvidence(*ratio), advice);
    finding.severity = Severity::Warning;
    finding.picture = scales->picture();
    examination.remarks.push_back(std::move(finding));
  }
  if (wrong == 0 || (!ratio && saturated == 0)) return false;

  Suspect suspect{.dependsOnData = false,
                  .alwaysTold = ratio.has_value(),
                  .repair = withReferenceBias(examination.pair, layer, evidence.weights)};
  if (ratio) {
    suspect.finding = examination.findingAt(
        evidence.layer, "bias-scale", fusedBiasTitle(name),
        tr("It is {:.3g} times that product, and the bias keeps only {} against the reference's.", *ratio,
           formatDecibels(
               sqnrDbOf(toFloat(Tensor::list(reference.bias)), toFloat(Tensor::list(quantized.bias))))),
        advice);
    suspect.finding.picture = scales->picture();
    suspect.remedy = tr("Restoring the bias");
  } else {
    suspect.finding = examination.findingAt(
        evidence.layer, "bias-scale", tr("The bias of “{}” does not fit its integers.", name),
        tr("{} of its {} values lie outside what {} holds at their scale, by up to {:.3g} times.", saturated,
           needed.size(), scales->bias.grid.typeName(), std::ranges::max(needed)),
        tr("Give the bias a larger scale; where it follows from the weight scale, raise that for these "
           "channels, whose weights are nearly zero."));
    suspect.finding.picture = Picture{.title = tr("Each bias, as a share of what its integers hold"),
                                      .xLabel = tr("channel"),
                                      .yLabel = tr("share"),
                                      .bars = needed,
                                      .band = std::pair(0.0, 1.0)};
    suspect.remedy = tr("A scale that holds the bias");
  }
  examination.suspects.push_back(std::move(suspect));
  return true;
}

}  // namespace ql
