#include "core/analysis/trials/bias_scales.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

/// Float32's rounding of a product of scales moves it by far less.
constexpr double kSameScale = 0.02;
/// What a bias may differ by beyond one step, as a share of its size.
constexpr double kBiasSlack = 0.01;

}  // namespace

std::optional<double> BiasScales::mismatch() const {
  const auto distance = [](double ratio) { return std::abs(std::log(std::abs(ratio))); };
  if (ratios.empty()) return std::nullopt;
  const double worst = std::ranges::max(ratios, {}, distance);
  return distance(worst) > kSameScale ? std::optional(worst) : std::nullopt;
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

std::optional<BiasScales> biasScalesOf(const PreparedPair& pair, const Layer& layer,
                                       const Sided<LinearPart>& linear) {
  const Anatomy& model = pair.anatomy(Side::Quantized);
  const auto& [reference, quantized] = linear;
  if (!reference.biasKnown || !quantized.biasKnown) return std::nullopt;
  const Group& group = pair.groupOf(layer, Side::Quantized);
  const StepId next =
      group.stages.size() > 1 ? std::min(group.stages[1].step, quantized.lastStep) : quantized.lastStep;
  return biasScalesOf(model.flow(), *model.headOf(group), model.plan().step(next));
}

std::int64_t BiasScales::scaleIndexOf(const Sided<LinearPart>& linear, std::size_t channel) const {
  return bias.scale.size() == linear.reference.bias.size() ? static_cast<std::int64_t>(channel) : 0;
}

bool BiasScales::onlyRound(const Sided<LinearPart>& linear) const {
  const auto& [reference, quantized] = linear;
  for (std::size_t channel = 0; channel < reference.bias.size(); ++channel) {
    const double step = bias.scale.at(scaleIndexOf(linear, channel)) * quantized.factor[channel];
    const double wanted = reference.bias[channel];
    if (std::abs(quantized.bias[channel] - wanted) > std::abs(step) + kBiasSlack * std::abs(wanted))
      return false;
  }
  return true;
}

std::vector<double> BiasScales::fillsOf(const Sided<LinearPart>& linear) const {
  std::vector<double> fills;
  for (std::size_t channel = 0; channel < linear.reference.bias.size(); ++channel) {
    const auto [lowest, highest] = bias.rangeAt(scaleIndexOf(linear, channel));
    const double wanted = linear.reference.bias[channel];
    fills.push_back(wanted / linear.quantized.factor[channel] / (wanted < 0 ? lowest : highest));
  }
  return fills;
}

}  // namespace ql
