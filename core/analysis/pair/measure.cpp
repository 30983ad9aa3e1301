#include "core/analysis/pair/measure.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ranges>
#include <set>

#include <chrono>
#include "core/analysis/pair/portray_sample.h"
#include "core/analysis/tasks/scores.h"
#include "core/kernels/rounding/quantize.h"
#include "core/runtime/execution.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::int64_t kMostChannels = 8192;
constexpr std::int64_t kKeptValuesPerSample = 128 << 10;
/// However few it has, holding a tensor takes the memory of so many.
constexpr std::int64_t kValuesOfATensor = 128;
constexpr std::int64_t kMappedSamples = 4;
constexpr std::int64_t kValuesWorthAThread = 16 << 10;

/// One list of scores for each row, and not a rebuilt input, as an autoencoder gives.
bool looksLikeClassScores(const PreparedPair& pair, const Output& output) {
  const Anatomy& reference = pair.anatomy(Side::Reference);
  const Sighting& seen = *reference.sighting(output.taps.reference.slot);
  Shape row = seen.shape;
  if (const std::int64_t batch = pair.samples().rowsPerSample(); batch > 1) {
    if (row.empty() || row[0] != batch) return false;
    row[0] = 1;
  }
  const std::int64_t size = elementCount(row);
  const bool likeAnInput = std::ranges::any_of(reference.plan().graph().inputs, [&](SlotId input) {
    return reference.sighting(input)->shape == seen.shape;
  });
  return size > 1 && std::ranges::max(row) == size && !likeAnInput &&
         (isFloat(seen.type) || output.taps.reference.codes);
}

Measurements emptyMeasurements(const PreparedPair& pair) {
  Measurements empty;
  empty.layers.reserve(pair.matching().layers.size());
  for (const Layer& layer : pair.matching().layers) {
    const int quantizer = pair.quantizerOf(layer);
    std::optional<Quantization> grid = layer.taps.quantized.codes;
    if (!grid && quantizer != kNone) grid = pair.models().quantized->quantizers[quantizer].quantization;
    // A Dequantize may read the codes with another scale than they were made with.
    const StepId last = pair.anatomy(Side::Quantized).flow().producer(layer.taps.quantized.slot);
    if (last != kNone && pair.plan(Side::Quantized).step(last).meaning.role == Role::Dequantize) {
      grid = pair.anatomy(Side::Quantized).flow().quantizationOf(last);
    }
    // Without their factors, values no longer lie on the grid.
    empty.layers.emplace_back(measuredChannelAxis(pair, layer), layer.factors ? std::nullopt : grid);
    const Anatomy& reference = pair.anatomy(Side::Reference);
    const SlotId slot = layer.taps.reference.slot;
    empty.errorMaps.push_back(pair.measurable(layer)
                                  ? ErrorMap(reference.sighting(slot)->shape, reference.channelAxisOf(slot))
                                  : ErrorMap());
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
    room[side] -=
        std::max(kValuesOfATensor, elementCount(pair.anatomy(side).sighting(taps.taps[side].slot)->shape));
    if (room[side] >= 0) slots[side].insert(taps.taps[side].slot);
  };
  for (const Output& output : pair.matching().outputs) keep(Side::Reference, output);
  for (const Layer& layer : pair.matching().layers | std::views::reverse) keep(Side::Quantized, layer);
  return slots;
}

class SampleRun {
 public:
  SampleRun(const PreparedPair& pair, const Sided<Program>& programs, const Program& ownProgram,
            std::int64_t sample, Sided<Tensors> inputs)
      : pair_(pair),
        sample_(sample),
        text_(pair.samples().textOf(sample)),
        inputs_(std::move(inputs)),
        hidden_(pair.plan(Side::Reference).graph(), inputs_.reference),
        runs_{Execution(programs.reference), Execution(programs.quantized)},
        own_(ownProgram) {
    for (const Side side : kSides) runs_[side].feedInputs(inputs_[side]);
    own_.feedInputs(inputs_.reference);
  }

  void keep(const Sided<std::set<SlotId>>& slots, KeptTensors& kept) {
    slotsToKeep_ = &slots;
    kept_ = &kept;
  }

  /// With `helped`, a second thread runs the reference and gathers the statistics of the layer before.
  void measureLayer(const Layer& layer, LayerStatistics& statistics, ErrorMap* map, bool helped,
                    const Progress& progress) {
    const Tap& tap = layer.taps.reference;
    Sided<Tensor> given;
    Tensor held;

    forEachInParallel(2, helped ? 2 : 1, progress, [&](int /*worker*/, std::int64_t part) {
      if (part == 0) {
        finishLayer();
        given.reference = takeFrom(Side::Reference, layer);
      } else {
        given.quantized = takeFrom(Side::Quantized, layer);
        held = own_.take(tap.slot);
      }
    });
    const auto [reference, quantized] = aligned(layer, given);
    // Where data decides a shape, as after box suppression, the two sides need not agree on it.
    if (!quantized || held.shape() != reference.shape()) return;
    own_.feed(tap.slot, tap.codes ? quantize(quantized, *tap.codes) : cast(quantized, held.type()));
    unfinished_ = {&statistics, map, reference, tap.real(held), quantized};
    if (!helped) finishLayer();
  }

  /// Hidden positions count here: a layer's quantizer has to hold them too.
  void finishLayer() {
    const auto [statistics, map, reference, recomputed, quantized] = std::exchange(unfinished_, {});
    if (statistics == nullptr) return;
    statistics->add(reference, recomputed, quantized, sample_);
    if (map != nullptr) map->add(reference, quantized);
    if (text_ && text_->firstScored > 0 && reference.rank() == 3 && reference.dim(0) == 1 &&
        reference.dim(1) == text_->tokens.size())
      statistics->addScored(reference, recomputed, quantized, text_->firstScored * reference.dim(2));
  }

  void measureOutput(const Output& output, OutputStatistics& statistics, SampleResult* result) {
    Sided<Tensor> held;
    for (const Side side : kSides)
      outputs_[side][output.taps[side].slot] = held[side] = takeFrom(side, output);
    Sided<Tensor> values = aligned(output, held);
    const auto isFinite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(hidden_.dropFrom(values.reference).values<float>(), isFinite))
      referenceIsFinite_ = false;
    if (!values.quantized) return;
    for (const Side side : kSides)
      values[side] = hidden_.count() > 0 && !statistics.classScores
                         ? hidden_.dropFrom(values[side])
                         : pair_.withoutFiller(values[side], sample_);
    ErrorSums sums;
    sums.add(values.reference, values.quantized, sample_);
    statistics.error.merge(sums);
    // A silent sample has no ratio, and is not the worst for that.
    if (const ErrorFigures figures = sums.figures();
        result != nullptr && figures.outcome != Outcome::ZeroReference)
      result->sqnrDb = figures.rank();
    if (statistics.classScores) countAnswers(values, statistics, result);
  }

  /// After all outputs were measured.
  void judge(Measurements& measurements) {
    const Judge::Held held = [&](Side side, SlotId slot) { return outputs_[side].at(slot); };
    Judge::Tallies own;
    pair_.judge().add(own, sample_, inputs_.reference, held, Judge::Depth::EachToken);
    merge(measurements.tasks, own);
    measurements.hiddenPositions += hidden_.count();
    std::vector<Portrait>& worst = measurements.portraits;
    if (pair_.samples().generated() || own.empty() ||
        (worst.size() == kMostPortraits && pair_.judge().harmOf(own) <= worst.back().harm))
      return;
    portrayInputs(pair_, inputs_.reference,
                  worst.emplace_back(pair_.judge().portray(own, sample_, inputs_.reference, held)));
    keepWorst(worst);
  }

  bool referenceIsFinite() const { return referenceIsFinite_; }

 private:
  /// A batch is shown by its first row whose answer changed, or else by its first.
  void countAnswers(const Sided<Tensor>& scores, OutputStatistics& statistics, SampleResult* result) const {
    const Ints labels = pair_.labelsOf(sample_);
    const std::size_t classes = scores.reference.size() / labels.size();
    for (std::size_t row = 0; row < labels.size(); ++row) {
      Sided<std::int64_t> answer;
      for (const Side side : kSides)
        answer[side] = topOf(scores[side].values<float>().subspan(row * classes, classes));
      ++statistics.answers;
      statistics.agreements += answer.reference == answer.quantized && answer.reference >= 0 ? 1 : 0;
      if (result != nullptr && (row == 0 || (answer.reference != answer.quantized &&
                                             result->answer.reference == result->answer.quantized))) {
        result->answer = answer;
        result->label = labels[row];
      }
      if (labels[row] < 0) continue;
      ++statistics.labelled;
      for (const Side side : kSides) statistics.correct[side] += answer[side] == labels[row] ? 1 : 0;
    }
  }

  Tensor takeFrom(Side side, const TapPair& taps) {
    const SlotId slot = taps.taps[side].slot;
    Tensor held = inContext(pair_.models()[side]->file->path, [&] { return runs_[side].take(slot); });
    if (kept_ != nullptr && (*slotsToKeep_)[side].contains(slot)) (*kept_)[side][slot] = held;
    return held;
  }

  /// Real values in the reference's layout. The quantized ones are absent if their count is another.
  static Sided<Tensor> aligned(const TapPair& taps, const Sided<Tensor>& held) {
    const bool sameSize = held.reference.size() == held.quantized.size();
    return {taps.taps.reference.real(held.reference),
            sameSize ? taps.aligned(held.quantized, held.reference.shape()) : Tensor()};
  }

  struct UnfinishedLayer {
    LayerStatistics* statistics = nullptr;
    ErrorMap* map = nullptr;
    Tensor reference;
    Tensor recomputed;
    Tensor quantized;
  };

  const PreparedPair& pair_;
  std::int64_t sample_;
  std::optional<TextWindow> text_;
  Sided<Tensors> inputs_;
  HiddenPositions hidden_;
  KeptTensors outputs_;
  bool referenceIsFinite_ = true;
  Sided<Execution> runs_;
  Execution own_;
  UnfinishedLayer unfinished_;
  const Sided<std::set<SlotId>>* slotsToKeep_ = nullptr;
  KeptTensors* kept_ = nullptr;
};

void merge(Measurements& total, const Measurements& part) {
  merge(total.tasks, part.tasks);
  total.hiddenPositions += part.hiddenPositions;
  for (std::size_t index = 0; index < total.layers.size(); ++index) {
    total.layers[index].merge(part.layers[index]);
    total.errorMaps[index].merge(part.errorMaps[index]);
  }
  total.portraits.insert(total.portraits.end(), part.portraits.begin(), part.portraits.end());
  keepWorst(total.portraits);
  for (std::size_t index = 0; index < total.outputs.size(); ++index) {
    OutputStatistics& output = total.outputs[index];
    const OutputStatistics& more = part.outputs[index];
    output.error.merge(more.error);
    output.answers += more.answers;
    output.agreements += more.agreements;
    output.labelled += more.labelled;
    for (const Side side : kSides) output.correct[side] += more.correct[side];
  }
}

/// One walk over the samples that are not left out.
class Pass {
 public:
  Pass(const PreparedPair& pair, Progress& progress, const OnMeasured& onMeasured)
      : pair_(pair),
        progress_(progress),
        programs_{programFor(pair, Side::Reference, true), programFor(pair, Side::Quantized, true)},
        ownProgram_(programFor(pair, Side::Reference, false)),
        keptSlots_(slotsToKeep(pair)),
        mapped_(pair.someSamples(kMappedSamples)),
        parts_(pair.threadsFor(pair.samples().size())),
        hasHelpers_(pair.threadsFor(2 * std::ssize(parts_)) == 2 * std::ssize(parts_)),
        samples_(pair.samples().size()) {
    parts_[0] = emptyMeasurements(pair);
    std::ranges::fill(std::span(parts_).subspan(1), parts_[0]);
    for (const std::int64_t sample : pair.someSamples(kTrialSamples)) kept_[sample];
    progress.begin(tr("Measuring samples"), pair.sampleCount(), std::ssize(pair.matching().layers) + 1);
    // Rounds are multiples of the threads, so each sample goes to the same thread however long they are.
    constexpr std::chrono::milliseconds kShortestRound{250};
    for (std::int64_t done = 0, round = onMeasured ? std::ssize(parts_) : std::ssize(samples_);
         done < std::ssize(samples_);) {
      const auto start = std::chrono::steady_clock::now();
      const std::int64_t first =
          std::exchange(done, std::min<std::int64_t>(done + round, std::ssize(samples_)));
      runAll(first, done);
      if (std::chrono::steady_clock::now() - start < kShortestRound) round *= 2;
      if (onMeasured && done < std::ssize(samples_) && uncomputed.empty())
        onMeasured([&] { return ofFirst(done); });
    }
  }

  Measurements finish() {
    for (const Measurements& part : std::span(parts_).subspan(1)) merge(parts_[0], part);
    for (const auto& [sample, why] : pair_.leftOut()) samples_[sample].whyLeftOut = why;
    parts_[0].samples = std::move(samples_);
    parts_[0].kept = std::move(kept_);
    return std::move(parts_[0]);
  }

  // Why, by sample.
  std::map<std::int64_t, std::string> unread;
  std::map<std::int64_t, std::string> uncomputed;
  std::string failure;  ///< Of the reference, on the first such sample.

 private:
  void runAll(std::int64_t first, std::int64_t end) {
    forEachInParallel(
        end - first, static_cast<int>(parts_.size()), progress_, [&](int worker, std::int64_t item) {
          const std::int64_t sample = first + item;
          samples_[sample] = {.name = pair_.samples().nameOf(sample),
                              .label = pair_.samples().labelOf(sample).value_or(-1)};
          if (!pair_.leftOut().contains(sample))
            inContext(tr("sample {}", samples_[sample].name), [&] { run(sample, parts_[worker]); });
        });
  }

  Measurements ofFirst(std::int64_t count) const {
    Measurements total = parts_[0];
    for (const Measurements& part : std::span(parts_).subspan(1)) merge(total, part);
    total.samples.assign(samples_.begin(), samples_.begin() + count);
    for (const auto* list : {&pair_.leftOut(), &unread}) {
      for (auto left = list->begin(); left != list->lower_bound(count); ++left)
        total.samples[left->first].whyLeftOut = left->second;
    }
    return total;
  }

  void note(std::map<std::int64_t, std::string>& list, std::int64_t sample, const std::string& why,
            bool fails = false) {
    const std::scoped_lock lock(mutex_);
    list[sample] = why;
    if (fails && list.begin()->first == sample) failure = tr("sample {}", samples_[sample].name) + ": " + why;
  }

  void run(std::int64_t sample, Measurements& part) {
    Tensors given;
    try {
      given = pair_.read(sample);
    } catch (const Error& error) {
      if (error.forMemory()) throw;
      return note(unread, sample, error.what());
    }
    const Sided<Tensors> inputs = pair_.inputsFor(given);
    try {
      SampleRun run(pair_, programs_, ownProgram_, sample, inputs);
      if (kept_.contains(sample)) run.keep(keptSlots_, kept_.at(sample));
      measureAll(run, part, samples_[sample], std::ranges::count(mapped_, sample) > 0);
      if (!run.referenceIsFinite()) note(uncomputed, sample, tr("the reference gives NaN or infinity"));
    } catch (const Error& error) {
      // A failure of the quantized model alone is no fault of the sample.
      if (error.forMemory() || referenceComputes(inputs.reference)) throw;
      note(uncomputed, sample, error.what(), true);
    }
  }

  void measureAll(SampleRun& run, Measurements& part, SampleResult& result, bool mapsErrors) {
    const Matching& matching = pair_.matching();
    for (std::size_t index = 0; index < matching.layers.size(); ++index) {
      if (const Layer& layer = matching.layers[index]; pair_.measurable(layer)) {
        const Shape& shape = pair_.anatomy(Side::Reference).sighting(layer.taps.reference.slot)->shape;
        run.measureLayer(layer, part.layers[index], mapsErrors ? &part.errorMaps[index] : nullptr,
                         hasHelpers_ && elementCount(shape) >= kValuesWorthAThread, progress_);
      }
      progress_.advance();
    }
    run.finishLayer();
    const int main = pair_.judge().outputs().empty() ? 0 : pair_.judge().outputs().front();
    for (int index = 0; index < matching.outputs.size(); ++index) {
      if (pair_.measurable(matching.outputs[index]))
        run.measureOutput(matching.outputs[index], part.outputs[index], index == main ? &result : nullptr);
    }
    run.judge(part);
    progress_.advance();
  }

  bool referenceComputes(const Tensors& inputs) const {
    Slots slots;
    addSlots(slots, pair_, pair_.matching().outputs, Side::Reference);
    try {
      runPlan(pair_.plan(Side::Reference), inputs, slots);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const PreparedPair& pair_;
  Progress& progress_;
  Sided<Program> programs_;
  Program ownProgram_;
  Sided<std::set<SlotId>> keptSlots_;
  Ints mapped_;
  std::vector<Measurements> parts_;
  bool hasHelpers_;  ///< There are two threads for each sample.
  std::vector<SampleResult> samples_;
  std::map<std::int64_t, KeptTensors> kept_;
  std::mutex mutex_;
};

}  // namespace

int measuredChannelAxis(const PreparedPair& pair, const TapPair& taps) {
  const Anatomy& reference = pair.anatomy(Side::Reference);
  const int axis = reference.channelAxisOf(taps.taps.reference.slot);
  return axis == kNone || reference.sighting(taps.taps.reference.slot)->shape[axis] > kMostChannels ? kNone
                                                                                                    : axis;
}

Measurements measure(PreparedPair& pair, Progress& progress, const OnMeasured& onMeasured) {
  Pass first(pair, progress, onMeasured);
  pair.leaveOut(first.unread);
  // Where no sample is any better, the fault is not the samples'.
  if (std::ssize(first.uncomputed) == pair.sampleCount() && !first.failure.empty())
    throw Error(first.failure);
  if (first.uncomputed.empty() || std::ssize(first.uncomputed) == pair.sampleCount()) return first.finish();
  // The sums hold parts of those samples.
  pair.leaveOut(first.uncomputed);
  return Pass(pair, progress, onMeasured).finish();
}

}  // namespace ql
