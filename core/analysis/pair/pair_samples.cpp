#include "core/analysis/pair/pair_samples.h"

#include <algorithm>

namespace ql {
namespace {

/// The slot whose values a quantizer rounds, before any reshaping.
SlotId originOf(const Quantizer& quantizer, const Plan& plan) {
  SlotId slot = quantizer.step == kNone ? quantizer.slot : plan.step(quantizer.step).inputs[0];
  while (slot != kNone) {
    const StepId producer = plan.producerOf(slot, Form::Canonical);
    if (producer == kNone || plan.step(producer).meaning.role != Role::Move) break;
    slot = plan.step(producer).inputs[0];
  }
  return slot;
}

std::optional<std::pair<double, double>> expectedRangeOf(ValueId input, const OpenModel& model) {
  for (const Quantizer& quantizer : model.quantizers) {
    const Quantization& rounding = quantizer.quantization;
    const bool isCalibrated = rounding.scale && isInteger(rounding.grid.codeType) && !quantizer.doesNothing();
    if (isCalibrated && originOf(quantizer, *model.plan) == input) return rounding.range();
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const Samples> openSamples(InputOptions options, const Sided<ModelPtr>& models) {
  const Graph& reference = models.reference->graph();
  const Graph& quantized = models.quantized->graph();
  for (std::size_t index = 0; index < reference.inputs.size(); ++index) {
    const std::string& name = reference.values[reference.inputs[index]].name;
    ValueId partner = quantized.findValue(name);
    if (std::ranges::count(quantized.inputs, partner) == 0 && index < quantized.inputs.size())
      partner = quantized.inputs[index];
    if (partner == kNone) continue;
    if (const auto range = expectedRangeOf(partner, *models.quantized))
      options.expectedRanges.emplace(name, *range);
  }
  options.symmetricRanges = std::ranges::all_of(models.quantized->quantizers, [](const Quantizer& each) {
    return each.subject != Quantized::Activation || each.symmetric();
  });
  return openSamples(options, *models.reference->file);
}

}  // namespace ql
