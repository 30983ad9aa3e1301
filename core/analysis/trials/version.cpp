#include "core/analysis/trials/version.h"

#include <algorithm>

#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The places where only one has a change, or each another.
template <class Key, class Change>
ById<Key, bool> differencesOf(const std::map<Key, Change>& first, const std::map<Key, Change>& second,
                              std::size_t count) {
  std::vector<std::pair<Key, Change>> unlike;
  std::ranges::set_symmetric_difference(first, second, std::back_inserter(unlike));
  ById<Key, bool> differs(count);
  for (const auto& [key, change] : unlike) differs[key] = true;
  return differs;
}

}  // namespace

Recomputation::Recomputation(const PreparedPair& pair, int layer)
    : pair_(pair),
      layer_(pair.matching().layers[layer]),
      program_(pair.plan(Side::Reference), Form::Written, {layer_.taps.reference.slot}) {
  const Plan& plan = pair.plan(Side::Reference);
  const Matching& matching = pair.matching();
  std::set<SlotId> seen;
  for (Slots pending{layer_.taps.reference.slot}; !pending.empty();) {
    const StepId producer = plan.producerOf(pending.back(), Form::Written);
    pending.pop_back();
    if (producer == kNone) continue;
    for (const SlotId input : plan.step(producer).inputs) {
      if (input == kNone || plan.isConstant(input) || !seen.insert(input).second) continue;
      const int index = matching.layerOfSlot.reference[input];
      if (index != kNone && matching.layers[index].taps.reference.slot == input &&
          pair.measurable(matching.layers[index])) {
        upstream_.push_back(&matching.layers[index]);
        upstreamSlots_.push_back(upstream_.back()->taps.quantized.slot);
      } else {
        pending.push_back(input);
      }
    }
  }
}

Tensor Recomputation::compute(const Tensors& referenceInputs,
                              const std::map<SlotId, Tensor>& upstream) const {
  Execution execution(program_);
  execution.feedInputs(referenceInputs);
  for (const Layer* layer : upstream_) {
    const Tap& tap = layer->taps.reference;
    const Sighting& seen = *pair_.anatomy(Side::Reference).sighting(tap.slot);
    const Tensor& held = upstream.at(layer->taps.quantized.slot);
    // Samples may differ in shape from the one probed; the two models then agree but for the layout.
    const Shape shape =
        held.size() == elementCount(seen.shape) ? seen.shape : layer->alignedShape(held.shape());
    const Tensor values = layer->aligned(held, shape);
    execution.feed(tap.slot, tap.codes ? quantize(values, *tap.codes) : cast(values, seen.type));
  }
  return layer_.taps.reference.real(execution.take(layer_.taps.reference.slot));
}

Version::Version(const PreparedPair& pair, const Patch& patch, const Patch* base, Slots wanted)
    : pair_(pair),
      patch_(patch),
      wanted_(std::move(wanted)),
      changed_(pair.plan(Side::Quantized).slotCount()) {
  Slots taken = wanted_;
  for (const int layer : patch.recomputed) {
    const Slots& upstream = recomputations_.try_emplace(layer, pair, layer).first->second.upstreamSlots();
    taken.insert(taken.end(), upstream.begin(), upstream.end());
  }

  if (base != nullptr) {
    markChanges(*base);
    std::ranges::copy_if(taken, std::back_inserter(startingSlots_),
                         [&](SlotId slot) { return !changed_[slot]; });
  }
  program_.emplace(pair.plan(Side::Quantized), Form::Canonical, taken, editsFor(pair, patch));
}

void Version::markChanges(const Patch& base) {
  const Anatomy& model = pair_.anatomy(Side::Quantized);
  const Plan& plan = model.plan();
  changed_ = differencesOf(base.inputs, patch_.inputs, plan.slotCount());
  const ById<StepId, bool> differs = differencesOf(base.steps, patch_.steps, plan.steps().size());
  for (const auto& layers : {base.recomputed, patch_.recomputed}) {
    for (const int layer : layers) changed_[pair_.matching().layers[layer].taps.quantized.slot] = true;
  }
  const auto isChanged = [&](SlotId slot) { return slot != kNone && changed_[slot]; };
  for (const StepId id : model.flow().steps()) {
    const Step& step = plan.step(id);
    const Slots& inputs = step.inputs;
    if (!differs[id] && std::ranges::none_of(inputs, isChanged) &&
        std::ranges::none_of(step.outputs, isChanged))
      continue;
    for (const SlotId input : inputs) {
      const bool available =
          input != kNone && !plan.isConstant(input) && model.probe().failureOf[input] == kNone;
      if (available && !changed_[input]) startingSlots_.push_back(input);
    }
    for (const SlotId output : step.outputs) {
      if (output != kNone) changed_[output] = true;
    }
  }
}

double Version::work(const ById<StepId, double>& ofSteps) const {
  double sum = 0;
  for (const StepId id : ofSteps.ids()) {
    if (ofSteps[id] > 0 && changed_[pair_.plan(Side::Quantized).step(id).outputs[0]]) sum += ofSteps[id];
  }
  return sum;
}

std::map<SlotId, Tensor> Version::run(const Tensors& sample, const std::map<SlotId, Tensor>& known) const {
  const Anatomy& model = pair_.anatomy(Side::Quantized);
  const std::vector<ValueId>& inputs = model.plan().graph().inputs;
  Execution execution(*program_);
  execution.feedInputs(pair_.adapter().inputsFor(Side::Quantized, sample));
  for (const auto& [slot, change] : patch_.inputs) {
    const Tensor real = pair_.adapter().unroundedInput(
        Side::Quantized, std::ranges::find(inputs, slot) - inputs.begin(), sample);
    const auto codes = change->rounding ? model.flow().codesIn(slot) : std::nullopt;
    execution.feed(slot, codes ? inPlaceOfCodes(model.flow(), slot, change->rounding->apply(real), *codes)
                               : toFloat(real));
  }
  for (const auto& [slot, tensor] : known) {
    if (!changed_[slot]) execution.feed(slot, tensor);
  }

  for (const auto& [index, recomputation] : recomputations_) {
    std::map<SlotId, Tensor> upstream;
    for (const SlotId slot : recomputation.upstreamSlots()) upstream[slot] = execution.take(slot);
    const Layer& layer = pair_.matching().layers[index];
    const Tap& tap = layer.taps.quantized;
    const Tensor real = recomputation.compute(pair_.adapter().inputsFor(Side::Reference, sample), upstream);
    const Shape& probed = model.sighting(tap.slot)->shape;
    const Tensor values = real.size() == elementCount(probed) ? layer.unaligned(real, probed) : real;
    execution.feed(tap.slot, tap.codes ? inPlaceOfCodes(model.flow(), tap.slot, values, *tap.codes) : values);
  }

  std::map<SlotId, Tensor> held;
  for (const SlotId slot : wanted_) held[slot] = execution.take(slot);
  return held;
}

}  // namespace ql
