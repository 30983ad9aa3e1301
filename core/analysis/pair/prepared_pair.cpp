#include "core/analysis/pair/prepared_pair.h"

namespace ql {

PreparedPair::PreparedPair(Sided<ModelPtr> models, const Samples& samples, const CompareOptions& options,
                           const Progress& progress)
    : models_(std::move(models)), samples_(samples), options_(options) {
  require(samples.size() > 0, "there are no samples to run");
  Sided<DataFlow> flows{DataFlow(plan(Side::Reference)),
                        DataFlow(plan(Side::Quantized), outputsWorthMatching(models_.reference->graph(),
                                                                             models_.quantized->graph()))};
  inContext(models_.quantized->file->path,
            [&] { adapter_.emplace(Sided<const DataFlow*>{&flows.reference, &flows.quantized}); });
  const Sided<Tensors> first = inputs(0);
  forEachInParallel(2, threadsFor(2), progress, [&](int /*worker*/, std::int64_t index) {
    const Side side = kSides[index];
    anatomies_[side].emplace(std::move(flows[side]), probePlan(plan(side), first[side]));
  });
  matching_ = matchLayers(anatomies(), adapter_->pairs());
  const std::vector<Quantizer>& quantizers = models_.quantized->quantizers;
  for (int index = 0; index < quantizers.size(); ++index)
    quantizerOfSlot_.emplace(quantizers[index].slot, index);
}

bool PreparedPair::measurable(const TapPair& pair) const {
  const auto seen = [&](Side side) {
    return pair.taps[side].slot != kNone && anatomy(side).sighting(pair.taps[side].slot) != nullptr;
  };
  return seen(Side::Reference) && seen(Side::Quantized);
}

Sided<Tensors> PreparedPair::inputs(std::int64_t index) const {
  const Tensors sample = samples_.read(index);
  Sided<Tensors> inputs;
  for (const Side side : kSides) {
    inputs[side] = inContext(models_[side]->file->path, [&] { return adapter_->inputsFor(side, sample); });
  }
  return inputs;
}

int PreparedPair::quantizerOfStep(StepId id) const {
  if (id == kNone) return kNone;
  const Step& step = plan(Side::Quantized).step(id);
  const auto found =
      quantizerOfSlot_.find(step.meaning.role == Role::Dequantize ? step.inputs[0] : step.outputs[0]);
  return found == quantizerOfSlot_.end() ? kNone : found->second;
}

int PreparedPair::quantizerOf(const Layer& layer) const {
  if (layer.rounding != kNone) return quantizerOfStep(layer.rounding);
  if (!layer.taps.quantized.codes) return kNone;
  // Codes from the start: the quantizer is known where they are first read.
  const Group& group = anatomy(Side::Quantized).groups()[layer.pair.groups.quantized];
  for (const View& view : group.stages[layer.lastStage.quantized].views) {
    if (const auto found = quantizerOfSlot_.find(view.slot); found != quantizerOfSlot_.end())
      return found->second;
  }
  return kNone;
}

}  // namespace ql
