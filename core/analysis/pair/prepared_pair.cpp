#include "core/analysis/pair/prepared_pair.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/kernels/moving/movement.h"
#include "core/match/channel_factors.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// The graph that we build for a file of weights has the tokens along axis 1 throughout, so a few of them
/// show every shape. A whole window would cost as much as measuring it.
Probe probeDecoder(const Plan& plan, const Tensor& tokens) {
  constexpr std::int64_t kProbedTokens = 16;
  if (tokens.rank() != 2 || tokens.dim(1) <= kProbedTokens) return probePlan(plan, {tokens});
  Probe probe = probePlan(plan, {sliceAxis(tokens, 1, 0, kProbedTokens)});
  for (Boxed<Sighting>& seen : probe.sightings) {
    if (seen) seen->shape.at(1) = tokens.dim(1);
  }
  return probe;
}

}  // namespace

PreparedPair::PreparedPair(Sided<ModelPtr> models, const Samples& samples, const CompareOptions& options,
                           const Progress& progress)
    : models_(std::move(models)), samples_(samples), options_(options) {
  prepare(progress);
}

PreparedPair::PreparedPair(const Comparison& comparison, const Samples& samples,
                           const CompareOptions& options, const Progress& progress)
    : models_(comparison.models), samples_(samples), options_(options) {
  prepare(progress);
  const auto same = [&](const Layer& layer, const LayerResult& result) {
    return valuesAt(layer).quantized == result.values.quantized;
  };
  require(samples.size() == comparison.samples.size() &&
              std::ranges::equal(matching_.layers, comparison.layers, same),
          "the inputs are no longer those of the comparison: compare again");
  for (std::int64_t index = 0; index < samples.size(); ++index) {
    if (!comparison.samples[index].whyLeftOut.empty()) leftOut_[index] = comparison.samples[index].whyLeftOut;
  }
}

Tensors PreparedPair::firstUsableSample() {
  require(samples_.size() > 0, "there are no samples to run");
  // So many bad ones in a row are no accident.
  constexpr std::int64_t kMostTried = 64;
  for (std::int64_t index = 0; index < std::min(samples_.size(), kMostTried); ++index) {
    try {
      return read(index);
    } catch (const Error& error) {
      if (error.forMemory()) throw;
      leftOut_[index] = error.what();
    }
  }
  throw Error(leftOut_.at(0));
}

void PreparedPair::prepare(const Progress& progress) {
  Sided<DataFlow> flows{DataFlow(plan(Side::Reference)),
                        DataFlow(plan(Side::Quantized), outputsWorthMatching(models_.reference->graph(),
                                                                             models_.quantized->graph()))};
  inContext(models_.quantized->file->path,
            [&] { adapter_.emplace(Sided<const DataFlow*>{&flows.reference, &flows.quantized}); });
  const Sided<Tensors> first = inputsFor(firstUsableSample());
  const bool areDecoders = models_.reference->file->weightFile && models_.quantized->file->weightFile &&
                           first.reference.size() == 1;
  std::map<SlotId, Tensor> answers;
  forEachInParallel(2, threadsFor(2), progress, [&](int /*worker*/, std::int64_t index) {
    const Side side = kSides[index];
    anatomies_[side].emplace(
        std::move(flows[side]),
        areDecoders ? probeDecoder(plan(side), first[side].front())
                    : probePlan(plan(side), first[side], side == Side::Reference ? &answers : nullptr));
  });
  for (const Side side : kSides) {
    for (const Refusal& failure : anatomy(side).probe().failures) {
      if (failure.forMemory)
        inContext(models_[side]->file->path, [&] { throw NodeFailure(plan(side).graph(), failure); });
    }
  }
  matching_ = matchLayers(anatomies(), adapter_->pairs());
  const std::vector<Quantizer>& quantizers = models_.quantized->quantizers;
  for (int index = 0; index < quantizers.size(); ++index)
    quantizerOfSlot_.emplace(quantizers[index].slot, index);
  judge_.emplace(*this, first.reference, std::move(answers), options_.task);
}

Sided<ValueId> PreparedPair::valuesAt(const TapPair& pair) const {
  return {plan(Side::Reference).valueAt(pair.taps.reference.slot),
          plan(Side::Quantized).valueAt(pair.taps.quantized.slot)};
}

bool PreparedPair::measurable(const TapPair& pair) const {
  const auto seen = [&](Side side) {
    return pair.taps[side].slot != kNone && anatomy(side).sighting(pair.taps[side].slot) != nullptr;
  };
  return seen(Side::Reference) && seen(Side::Quantized);
}

Ints PreparedPair::someSamples(std::int64_t count) const {
  // Counting with the bits reversed visits the middle of each gap that is left.
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(samples_.size() - 1)));
  Ints chosen;
  for (std::int64_t step = 0; step < std::int64_t{1} << bits && std::ssize(chosen) < count; ++step) {
    std::int64_t index = 0;
    for (int bit = 0; bit < bits; ++bit) index |= (step >> bit & 1) << (bits - 1 - bit);
    if (index < samples_.size() && !leftOut_.contains(index)) chosen.push_back(index);
  }
  return chosen;
}

Tensors PreparedPair::read(std::int64_t sample) const {
  Tensors inputs = samples_.read(sample);
  const Graph& graph = plan(Side::Reference).graph();
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Tensor values = isFloat(inputs[index].type()) ? toFloat(inputs[index]) : Tensor::scalar(0.0F);
    require(std::ranges::none_of(values.values<float>(), [](float value) { return std::isnan(value); }),
            "the input '{}' holds NaN", graph.values[graph.inputs[index]].name);
  }
  return inputs;
}

Ints PreparedPair::labelsOf(std::int64_t sample) const {
  Ints labels;
  for (const SampleRow& row : samples_.rowsOf(sample)) labels.push_back(row.label.value_or(-1));
  return labels;
}

Tensor PreparedPair::withoutFiller(const Tensor& output, std::int64_t sample) const {
  const std::int64_t batch = samples_.rowsPerSample();
  if (batch == 1 || output.rank() == 0 || output.dim(0) != batch) return output;
  Shape shape = output.shape();
  shape[0] = std::ssize(samples_.rowsOf(sample));
  if (shape[0] == batch) return output;
  Tensor given(output.type(), shape);
  std::copy_n(output.bytes(), given.byteSize(), given.mutableBytes());
  return given;
}

std::optional<WeightPair> PreparedPair::weightsOf(const Layer& layer) const {
  return pairWeights(anatomies(), layer);
}

Sided<Tensors> PreparedPair::inputsFor(const Tensors& sample) const {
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
