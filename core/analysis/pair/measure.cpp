#include "core/analysis/pair/measure.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/kernels/rounding/quantize.h"
#include "core/runtime/execution.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::int64_t kMostChannels = 8192;
constexpr std::int64_t kKeptValuesPerSample = 128 << 10;

/// -1 when a score is not a number, so that a broken answer agrees with none.
std::int64_t topClassOf(const Tensor& scores) {
  const auto values = scores.values<float>();
  if (values.empty() || std::ranges::any_of(values, [](float value) { return std::isnan(value); })) return -1;
  return std::ranges::max_element(values) - values.begin();
}

/// One list of scores, and not a rebuilt input, as an autoencoder gives.
bool looksLikeClassScores(const PreparedPair& pair, const Output& output) {
  const Anatomy& reference = pair.anatomy(Side::Reference);
  const Sighting& seen = *reference.sighting(output.taps.reference.slot);
  const std::int64_t size = elementCount(seen.shape);
  const bool likeAnInput = std::ranges::any_of(reference.plan().graph().inputs, [&](SlotId input) {
    return reference.sighting(input)->shape == seen.shape;
  });
  return size > 1 && std::ranges::max(seen.shape) == size && !likeAnInput &&
         (isFloat(seen.type) || output.taps.reference.codes);
}

Measurements emptyMeasurements(const PreparedPair& pair) {
  Measurements empty;
  for (const Layer& layer : pair.matching().layers) {
    const int quantizer = pair.quantizerOf(layer);
    std::optional<Quantization> grid = layer.taps.quantized.codes;
    if (!grid && quantizer != kNone) grid = pair.models().quantized->quantizers[quantizer].quantization;
    // A Dequantize may read the codes with another scale than they were made with.
    const StepId last = pair.anatomy(Side::Quantized).flow().producer(layer.taps.quantized.slot);
    if (last != kNone && pair.plan(Side::Quantized).step(last).meaning.role == Role::Dequantize) {
      grid = pair.anatomy(Side::Quantized).flow().quantizationOf(last);
    }
    empty.layers.emplace_back(measuredChannelAxis(pair, layer), grid);
  }
  for (const Output& output : pair.matching().outputs) {
    empty.outputs.push_back({.classScores = pair.measurable(output) && looksLikeClassScores(pair, output)});
  }
  return empty;
}

template <class Pairs>
void addSlots(Slots& slots, const PreparedPair& pair, const Pairs& taps, Side side) {
  for (const TapPair& tap : taps) {
    if (pair.measurable(tap)) slots.push_back(tap.taps[side].slot);
  }
}

Program programFor(const PreparedPair& pair, Side side, bool withOutputs) {
  Slots slots;
  addSlots(slots, pair, pair.matching().layers, side);
  if (withOutputs) addSlots(slots, pair, pair.matching().outputs, side);
  return {pair.plan(side), Form::Written, slots};
}

/// The reference's outputs, and the quantized model's last layers, as far as they are small.
Sided<std::set<SlotId>> slotsToKeep(const PreparedPair& pair) {
  Sided<std::set<SlotId>> slots;
  Sided<std::int64_t> room{kKeptValuesPerSample, kKeptValuesPerSample};
  const auto keep = [&](Side side, const TapPair& taps) {
    if (!pair.measurable(taps)) return;
    room[side] -= elementCount(pair.anatomy(side).sighting(taps.taps[side].slot)->shape);
    if (room[side] >= 0) slots[side].insert(taps.taps[side].slot);
  };
  for (const Output& output : pair.matching().outputs) keep(Side::Reference, output);
  for (const Layer& layer : pair.matching().layers | std::views::reverse) keep(Side::Quantized, layer);
  return slots;
}

class SampleRun {
 public:
  SampleRun(const PreparedPair& pair, const Sided<Program>& programs, const Program& ownProgram,
            std::int64_t chosen)
      : pair_(pair),
        sample_(chosen),
        runs_{Execution(programs.reference), Execution(programs.quantized)},
        own_(ownProgram) {
    const Sided<Tensors> inputs = pair.inputs(chosen);
    for (const Side side : kSides) runs_[side].feedInputs(inputs[side]);
    own_.feedInputs(inputs.reference);
  }

  void keep(const Sided<std::set<SlotId>>& slots, KeptTensors& kept) {
    slotsToKeep_ = &slots;
    kept_ = &kept;
  }

  void measureLayer(const Layer& layer, LayerStatistics& statistics) {
    const Tap& tap = layer.taps.reference;
    const auto [reference, quantized] = take(layer);
    const Tensor held = own_.take(tap.slot);
    // Where data decides a shape, as after box suppression, the two sides need not agree on it.
    if (!quantized || held.shape() != reference.shape()) return;
    statistics.add(reference, tap.real(held), quantized, sample_);
    own_.feed(tap.slot, tap.codes ? quantize(quantized, *tap.codes) : cast(quantized, held.type()));
  }

  void measureOutput(const Output& output, OutputStatistics& statistics, SampleResult* result) {
    const Sided<Tensor> values = take(output);
    if (!values.quantized) return;
    ErrorSums sums;
    sums.add(values.reference, values.quantized, sample_);
    statistics.error.merge(sums);
    // A silent sample has no ratio, and is not the worst for that.
    if (const ErrorFigures figures = sums.figures();
        result != nullptr && figures.outcome != Outcome::ZeroReference)
      result->sqnrDb = figures.rank();
    if (!statistics.classScores) return;
    const Sided<std::int64_t> answer{topClassOf(values.reference), topClassOf(values.quantized)};
    statistics.agreements += answer.reference == answer.quantized && answer.reference >= 0 ? 1 : 0;
    if (result != nullptr) result->answer = answer;
    if (const auto label = pair_.samples().labelOf(sample_)) {
      ++statistics.labelled;
      for (const Side side : kSides) statistics.correct[side] += answer[side] == *label ? 1 : 0;
    }
  }

 private:
  /// Real values in the reference's layout. The quantized ones are absent if their count is another.
  Sided<Tensor> take(const TapPair& taps) {
    Sided<Tensor> held;
    for (const Side side : kSides) {
      held[side] =
          inContext(pair_.models()[side]->file->path, [&] { return runs_[side].take(taps.taps[side].slot); });
      if (kept_ != nullptr && (*slotsToKeep_)[side].contains(taps.taps[side].slot))
        (*kept_)[side][taps.taps[side].slot] = held[side];
    }
    const bool sameSize = held.reference.size() == held.quantized.size();
    return {taps.taps.reference.real(held.reference),
            sameSize ? taps.aligned(held.quantized, held.reference.shape()) : Tensor()};
  }

  const PreparedPair& pair_;
  std::int64_t sample_;
  Sided<Execution> runs_;
  Execution own_;
  const Sided<std::set<SlotId>>* slotsToKeep_ = nullptr;
  KeptTensors* kept_ = nullptr;
};

void merge(Measurements& total, const Measurements& part) {
  for (std::size_t index = 0; index < total.layers.size(); ++index)
    total.layers[index].merge(part.layers[index]);
  for (std::size_t index = 0; index < total.outputs.size(); ++index) {
    OutputStatistics& output = total.outputs[index];
    const OutputStatistics& more = part.outputs[index];
    output.error.merge(more.error);
    output.agreements += more.agreements;
    output.labelled += more.labelled;
    for (const Side side : kSides) output.correct[side] += more.correct[side];
  }
}

}  // namespace

int measuredChannelAxis(const PreparedPair& pair, const TapPair& taps) {
  const Anatomy& reference = pair.anatomy(Side::Reference);
  const int axis = reference.channelAxisOf(taps.taps.reference.slot);
  return axis == kNone || reference.sighting(taps.taps.reference.slot)->shape[axis] > kMostChannels ? kNone
                                                                                                    : axis;
}

Measurements measure(const PreparedPair& pair, Progress& progress) {
  const Matching& matching = pair.matching();
  const Sided<Program> programs{programFor(pair, Side::Reference, true),
                                programFor(pair, Side::Quantized, true)};
  const Program ownProgram = programFor(pair, Side::Reference, false);
  const int threads = pair.threadsFor(pair.sampleCount());
  std::vector<Measurements> parts(threads, emptyMeasurements(pair));
  std::vector<SampleResult> samples(pair.sampleCount());
  std::vector<KeptTensors> kept(std::min(kTrialSamples, pair.sampleCount()));
  const Sided<std::set<SlotId>> keptSlots = slotsToKeep(pair);

  progress.begin(tr("Measuring {} layers on {} samples", matching.layers.size(), pair.sampleCount()),
                 pair.sampleCount() * (std::ssize(matching.layers) + 1));
  forEachInParallel(pair.sampleCount(), threads, progress, [&](int worker, std::int64_t chosen) {
    SampleResult& result = samples[chosen];
    result.name = pair.samples().nameOf(chosen);
    result.label = pair.samples().labelOf(chosen).value_or(-1);
    inContext(tr("sample {}", result.name), [&] {
      SampleRun run(pair, programs, ownProgram, chosen);
      if (chosen < kTrialSamples) run.keep(keptSlots, kept[chosen]);
      for (std::size_t index = 0; index < matching.layers.size(); ++index) {
        if (pair.measurable(matching.layers[index]))
          run.measureLayer(matching.layers[index], parts[worker].layers[index]);
        progress.advance();
      }
      for (std::size_t index = 0; index < matching.outputs.size(); ++index) {
        if (!pair.measurable(matching.outputs[index])) continue;
        run.measureOutput(matching.outputs[index], parts[worker].outputs[index],
                          index == 0 ? &result : nullptr);
      }
    });
    progress.advance();
  });
  for (const Measurements& part : std::span(parts).subspan(1)) merge(parts[0], part);
  parts[0].samples = std::move(samples);
  parts[0].kept = std::move(kept);
  return std::move(parts[0]);
}

}  // namespace ql
