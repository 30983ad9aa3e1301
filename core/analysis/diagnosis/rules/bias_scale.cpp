// bias-scale: a bias has the wrong scale, or does not fit its integers.
#include "core/analysis/diagnosis/rules/bias_scale.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/weight_rounding.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

std::optional<BiasScales> scalesOf(const PreparedPair& pair, const Layer& layer, const WeightPair& weights) {
  const Anatomy& model = pair.anatomy(Side::Quantized);
  const auto& [reference, quantized] = weights.linear;
  if (!reference.biasKnown || !quantized.biasKnown) return std::nullopt;
  return biasScalesOf(model.flow(), *model.headOf(pair.groupOf(layer, Side::Quantized)),
                      model.plan().step(quantized.lastStep));
}

std::int64_t scaleIndexOf(const Quantization& bias, const WeightPair& weights, std::size_t channel) {
  return bias.scale.size() == weights.linear.reference.bias.size() ? static_cast<std::int64_t>(channel) : 0;
}

bool withinRounding(const Quantization& bias, const WeightPair& weights) {
  const auto& [reference, quantized] = weights.linear;
  for (std::size_t channel = 0; channel < reference.bias.size(); ++channel) {
    const double step = bias.scale.at(scaleIndexOf(bias, weights, channel)) * quantized.factor[channel];
    const double wanted = reference.bias[channel];
    if (std::abs(quantized.bias[channel] - wanted) > std::abs(step) + 0.01 * std::abs(wanted)) return false;
  }
  return true;
}

/// A bias takes its scale from the weights', so making room for it rounds those more coarsely.
Repair withLargerWeightScales(const Examination& examination, const WeightEvidence& evidence,
                              const std::vector<double>& needed) {
  Quantization larger = evidence.quantizer->quantization;
  const bool perChannel = larger.scale.size() == std::ssize(needed);
  const Tensor factors = perChannel ? Tensor::list(needed) : Tensor::scalar(std::ranges::max(needed));
  larger.scale = binary(BinaryOp::Mul, toFloat(larger.scale),
                        toFloat(binary(BinaryOp::Max, factors, Tensor::scalar(1.0))));
  const Tensor values = roundedAsStored(evidence.weights, evidence.weights.values.reference, larger);
  return values ? withWeights(examination.pair, examination.layer(evidence.layer), evidence.weights, values)
                : Repair();
}

}  // namespace

bool biasIsOnlyRounded(const PreparedPair& pair, const Layer& layer, const WeightPair& weights) {
  const auto scales = scalesOf(pair, layer, weights);
  return scales && withinRounding(scales->bias, weights);
}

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

bool examineBias(Examination& examination, const WeightEvidence& evidence) {
  const Layer& layer = examination.layer(evidence.layer);
  const auto& [reference, quantized] = evidence.weights.linear;
  const auto scales = scalesOf(examination.pair, layer, evidence.weights);
  if (!scales) return false;

  const bool wrong = !withinRounding(scales->bias, evidence.weights);
  std::int64_t saturated = 0;
  std::vector<double> needed;
  for (std::size_t channel = 0; channel < reference.bias.size(); ++channel) {
    const auto [lowest, highest] =
        scales->bias.rangeAt(scaleIndexOf(scales->bias, evidence.weights, channel));
    const double wanted = reference.bias[channel];
    needed.push_back(wanted / quantized.factor[channel] / (wanted < 0 ? lowest : highest));
    if (needed.back() > 1.1) ++saturated;
  }
  const std::string& name = examination.nameOf(evidence.layer);
  const std::optional<double> ratio = scales->mismatch();
  const std::string advice = fusedBiasAdvice();
  if (ratio && !wrong) {
    Finding finding = examination.findingAt(evidence.layer, FindingKind::RuntimeRisk, fusedBiasTitle(name),
                                            fusedBiasEvidence(*ratio), advice);
    finding.severity = Severity::Warning;
    finding.picture = scales->picture();
    examination.remarks.push_back(std::move(finding));
  }
  if (!wrong) return true;
  if (!ratio && saturated == 0) return false;

  Suspect suspect{.dependsOnData = false,
                  .alwaysTold = ratio.has_value(),
                  .repair = withReferenceBias(examination.pair, layer, evidence.weights)};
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
  return true;
}

}  // namespace ql
