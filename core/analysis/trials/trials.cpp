#include "core/analysis/trials/trials.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ranges>

#include "core/analysis/trials/version.h"
#include "core/analysis/trials/work.h"
#include "core/kernels/arithmetic/elementwise.h"

namespace ql {
namespace {

/// Beyond this, float32's own rounding decides the figure.
constexpr double kNoiseFloorDb = 100;
constexpr double kNonFiniteDb = -200;
/// Slices this close to the worst one are judged with it, so that one slice's luck does not decide.
constexpr double kWorstSlicesDb = 3;
constexpr std::int64_t kMostMeaningfulSlices = 64;
constexpr std::int64_t kKeptReferenceValues = 1 << 20;
/// So much work for each pass takes some hundredths of a second, and is always affordable.
constexpr double kFreeWork = 1e9;
/// Setting up a version takes this for each changed step. In a graph of tiny steps, that is most of its cost.
constexpr double kWorkPerChange = 2.5e5;
/// A quarter of the loss is left.
constexpr double kMostOfTheLossDb = 6;
/// A change that merely tips the answers over a bound has not brought them back.
constexpr double kPastLuckDb = 2;

std::vector<Trials::Target> chooseTargets(const PreparedPair& pair) {
  const Anatomy& reference = pair.anatomy(Side::Reference);
  const std::vector<Group>& groups = reference.groups();
  const Matching& matching = pair.matching();
  const auto targetAt = [&](const TapPair& taps, bool isOutput, bool ofScores = false) {
    // A probability that is always tiny is a poor slice of any sound model.
    const int group = reference.placeOf(taps.taps.reference.slot).first;
    const bool probabilities =
        group != kNone && (groups[group].kind == "Softmax" || groups[group].kind == "Sigmoid");
    // Nor does one of a thousand classes, words or features mean anything by itself.
    const int axis = measuredChannelAxis(pair, taps);
    const bool longList = ofScores && axis != kNone &&
                          reference.sighting(taps.taps.reference.slot)->shape[axis] > kMostMeaningfulSlices;
    return Trials::Target{&taps, probabilities || longList ? kNone : axis, isOutput};
  };
  std::vector<bool> selected(groups.size());
  std::set<int> beforeSelection;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const bool afterSelection =
        std::ranges::any_of(groups[index].inputs, [&](int input) { return selected[input]; });
    selected[index] = afterSelection || selects(groups[index].kind);
    if (!selected[index] || afterSelection) continue;
    for (const int input : groups[index].inputs)
      beforeSelection.insert(matching.layerOfSlot.reference[groups[input].stages.back().views[0].slot]);
  }
  std::vector<Trials::Target> targets;
  for (const int index : pair.judge().outputs()) {
    const Output& output = matching.outputs[index];
    const int group = reference.placeOf(output.taps.reference.slot).first;
    const auto sizeOn = [&](Side side) {
      return elementCount(pair.anatomy(side).sighting(output.taps[side].slot)->shape);
    };
    if (group != kNone && !selected[group] && sizeOn(Side::Reference) == sizeOn(Side::Quantized))
      targets.push_back(targetAt(output, true,
                                 !pair.judge().isJudgedAs(index, TaskKind::Boxes) &&
                                     !pair.judge().isJudgedAs(index, TaskKind::Values)));
  }
  for (const int layer : beforeSelection) {
    if (layer != kNone && pair.measurable(matching.layers[layer]))
      targets.push_back(targetAt(matching.layers[layer], false));
  }
  for (const Layer& layer : matching.layers | std::views::reverse) {
    if (targets.empty() && pair.measurable(layer) && !selected[layer.pair.groups.reference])
      targets.push_back(targetAt(layer, false));
  }
  return targets;
}

double bounded(double decibels) {
  return std::isnan(decibels) ? kNonFiniteDb : std::clamp(decibels, kNonFiniteDb, kNoiseFloorDb);
}

Gain gainOnWorstSlices(const ErrorSums& before, const ErrorSums& after) {
  const std::vector<double> first = before.channelSqnrDb();
  const std::vector<double> second = after.channelSqnrDb();
  double worst = kNoiseFloorDb;
  for (const double figure : first) worst = std::isfinite(figure) ? std::min(worst, figure) : worst;
  Gain gain{.beforeDb = 0, .afterDb = 0, .ofSlice = true};
  int count = 0;
  for (std::size_t slice = 0; slice < first.size() && first.size() == second.size(); ++slice) {
    if (!std::isfinite(first[slice]) || first[slice] > worst + kWorstSlicesDb) continue;
    gain.beforeDb += first[slice];
    gain.afterDb += bounded(second[slice]);
    ++count;
  }
  if (count == 0) return {};
  gain.beforeDb /= count;
  gain.afterDb /= count;
  gain.decibels = gain.afterDb - gain.beforeDb;
  return gain;
}

void scoreTargets(Score& score, const std::vector<Trials::Target>& targets,
                  const Sided<std::map<SlotId, Tensor>>& held, const HiddenPositions& hidden,
                  std::int64_t sample) {
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const TapPair& taps = *targets[index].taps;
    const Tensor expected = taps.taps.reference.real(held.reference.at(taps.taps.reference.slot));
    const Tensor& actual = held.quantized.at(taps.taps.quantized.slot);
    if (actual.size() != expected.size()) continue;
    ErrorSums sums(targets[index].sliceAxis);
    sums.add(hidden.dropFrom(expected), hidden.dropFrom(taps.aligned(actual, expected.shape())), sample);
    score.targets[index].merge(sums);
    if (index == 0) score.typicalDb += bounded(sums.figures().rank());
  }
}

void merge(Score& total, const Score& part) {
  if (part.targets.empty()) total.targets.clear();
  for (std::size_t index = 0; index < total.targets.size(); ++index)
    total.targets[index].merge(part.targets[index]);
  total.typicalDb += part.typicalDb;
  total.own.merge(part.own);
  total.ownErrors.merge(part.ownErrors);
  total.values.merge(part.values);
}

}  // namespace

double Score::worstDb() const {
  double worst = kUndefined;
  for (const ErrorSums& target : targets) worst = std::fmin(worst, target.figures().rank());
  return worst;
}

double taskGainDb(const Judgement& before, const Judgement& after) {
  constexpr double kLeastLoss = 1e-6;
  const double gain = 10 * std::log10((before.loss() + kLeastLoss) / (after.loss() + kLeastLoss));
  return std::isfinite(gain) ? gain : 0;
}

bool Gain::bringsAnswersBack() const {
  if (!isHarmed(before.answers())) return false;
  return after.answers() == Answers::Kept
             ? taskDb >= kPastLuckDb
             : after.answers() == Answers::Degraded && taskDb >= kMostOfTheLossDb;
}

Trials::Trials(const PreparedPair& pair, Progress& progress, std::map<std::int64_t, KeptTensors> kept)
    : pair_(pair),
      progress_(progress),
      targets_(chooseTargets(pair)),
      kept_(std::move(kept)),
      workOfStep_(pair.plan(Side::Quantized).steps().size()) {
  for (const std::int64_t sample : pair.someSamples(kTrialSamples)) kept_[sample];
  const Anatomy& model = pair.anatomy(Side::Quantized);
  for (const StepId id : model.flow().steps()) {
    if (!model.plan().step(id).outputs.empty() && model.plan().step(id).outputs[0] != kNone)
      workOfRun_ += workOfStep_[id] = workOf(model, id);
  }
}

double Trials::runsWithin(double passes) const {
  return passes * std::max(static_cast<double>(mostSamples()), kFreeWork / std::max(1.0, workOfRun_));
}

Slots Trials::judgedSlots(Side side) const {
  std::set<SlotId> slots;
  for (const Target& target : targets_) slots.insert(target.taps->taps[side].slot);
  for (const int output : pair_.judge().outputs())
    slots.insert(pair_.matching().outputs[output].taps[side].slot);
  return {slots.begin(), slots.end()};
}

std::int64_t Trials::smallestTarget() const {
  std::int64_t smallest = std::numeric_limits<std::int64_t>::max();
  for (const Target& target : targets_) {
    const Sighting* seen = pair_.anatomy(Side::Reference).sighting(target.taps->taps.reference.slot);
    smallest = std::min(smallest, elementCount(seen->shape));
  }
  return smallest;
}

std::map<SlotId, Tensor> Trials::referenceTensors(std::int64_t sample, const Tensors& inputs) {
  std::map<SlotId, Tensor>& kept = kept_.at(sample).reference;
  const Slots slots = judgedSlots(Side::Reference);
  if (std::ranges::all_of(slots, [&](SlotId slot) { return kept.contains(slot); })) return kept;
  const Tensors values = runPlan(pair_.plan(Side::Reference), inputs, slots);
  std::map<SlotId, Tensor> held;
  std::int64_t count = 0;
  for (std::size_t index = 0; index < slots.size(); ++index)
    count += (held[slots[index]] = values[index]).size();
  if (count <= kKeptReferenceValues) kept = held;
  return held;
}

void Trials::observe(const Patch& patch, const Slots& wanted, std::int64_t samples,
                     const std::function<void(const std::map<SlotId, Tensor>&)>& visit) {
  const Version version(pair_, patch, nullptr, wanted);
  try {
    for (const std::int64_t sample : pair_.someSamples(samples)) visit(version.run(pair_.read(sample), {}));
  } catch (const Error& error) {
    if (failure_.empty()) failure_ = error.what();
  }
  runsSpent_ += static_cast<double>(samples);
}

std::vector<Score> Trials::run(const std::string& stage, const Patch& base,
                               const std::vector<Patch>& variants, std::int64_t samples, int watched) {
  const Layer* watchedLayer = watched == kNone ? nullptr : &pair_.matching().layers[watched];
  Slots wanted = judgedSlots(Side::Quantized);
  Score empty;
  for (const Target& target : targets_) empty.targets.emplace_back(target.sliceAxis);
  if (watchedLayer != nullptr) wanted.push_back(watchedLayer->taps.quantized.slot);

  const Ints chosen = pair_.someSamples(std::min(samples, kTrialSamples));
  std::vector<Version> versions;
  versions.reserve(variants.size());
  Slots shared = wanted;
  double work = workOfRun_;
  std::size_t changes = base.steps.size();
  for (const Patch& variant : variants) {
    const Slots& start = versions.emplace_back(pair_, variant, &base, wanted).startingSlots();
    shared.insert(shared.end(), start.begin(), start.end());
    work += versions.back().work(workOfStep_);
    changes += variant.steps.size();
  }
  runsSpent_ += (static_cast<double>(chosen.size()) * work + kWorkPerChange * static_cast<double>(changes)) /
                std::max(1.0, workOfRun_);
  const std::optional<Recomputation> own =
      watchedLayer == nullptr ? std::nullopt : std::optional(Recomputation(pair_, watched));
  if (own) shared.insert(shared.end(), own->upstreamSlots().begin(), own->upstreamSlots().end());
  const Version first(pair_, base, nullptr, shared);

  const int threads = pair_.threadsFor(std::ssize(chosen));
  std::vector<std::vector<Score>> parts(threads, std::vector(variants.size() + 1, empty));
  std::vector<std::vector<Judge::Tallies>> tallies(threads, std::vector<Judge::Tallies>(variants.size() + 1));
  // Threads that no sample needs take versions.
  const int threadsEach = std::max(1, pair_.threadsFor(threads * std::ssize(versions)) / threads);
  std::map<SlotId, std::int64_t> lastNeeded;
  for (std::int64_t version = 0; version < std::ssize(versions); ++version) {
    for (const SlotId slot : versions[version].startingSlots()) lastNeeded[slot] = version;
  }
  std::mutex failureMutex;
  progress_.begin(stage, std::ssize(chosen));
  forEachInParallel(std::ssize(chosen), threads, progress_, [&](int worker, std::int64_t item) {
    const std::int64_t index = chosen[item];
    // The first run's tensors are the model's as written: good until the first change.
    std::map<SlotId, Tensor> known = base.empty() ? kept_.at(index).quantized : std::map<SlotId, Tensor>();
    std::erase_if(known, [&](const auto& entry) {
      return std::ranges::any_of(versions,
                                 [&](const Version& version) { return version.changes(entry.first); });
    });
    const Tensors sample = pair_.read(index);
    const Tensors inputs = pair_.adapter().inputsFor(Side::Reference, sample);
    const HiddenPositions hidden(pair_.plan(Side::Reference).graph(), inputs);
    std::map<SlotId, Tensor> expected;
    Tensor ownReference;
    const auto tryVersion = [&](std::int64_t version) {
      Score& score = parts[worker][version];
      if (!score.ran() || !parts[worker][0].ran()) return;
      try {
        if (version == 0) expected = referenceTensors(index, inputs);
        const Sided<std::map<SlotId, Tensor>> held{
            expected, (version == 0 ? first : versions[version - 1]).run(sample, known)};
        if (version == 0) known = held.quantized;
        scoreTargets(score, targets_, held, hidden, index);
        pair_.judge().add(tallies[worker][version], index, inputs,
                          [&](Side side, SlotId slot) { return held[side].at(slot); });
        if (!own) return;
        if (version == 0) ownReference = own->compute(inputs, held.quantized);
        const Tensor values =
            watchedLayer->aligned(held.quantized.at(watchedLayer->taps.quantized.slot), ownReference.shape());
        score.own.add(ownReference, values, index);
        score.ownErrors.add(binary(BinaryOp::Sub, values, ownReference).values<float>());
        score.values.add(values.values<float>());
      } catch (const Error& error) {
        score.targets.clear();
        const std::scoped_lock lock(failureMutex);
        if (failure_.empty()) failure_ = error.what();
      }
    };
    tryVersion(0);
    for (std::int64_t done = 0; done < std::ssize(versions); done += threadsEach) {
      // A language model's outputs are large, so none is held for longer than it is needed.
      std::erase_if(known, [&](const auto& entry) {
        const auto last = lastNeeded.find(entry.first);
        return last == lastNeeded.end() || last->second < done;
      });
      const std::int64_t count = std::min<std::int64_t>(threadsEach, std::ssize(versions) - done);
      forEachInParallel(count, static_cast<int>(count), progress_,
                        [&](int /*worker*/, std::int64_t each) { tryVersion(1 + done + each); });
    }
    progress_.advance();
  });

  std::vector<Score>& scores = parts[0];
  for (std::size_t version = 0; version < scores.size(); ++version) {
    for (int worker = 1; worker < threads; ++worker) {
      merge(scores[version], parts[worker][version]);
      merge(tallies[0][version], tallies[worker][version]);
    }
    if (!scores[0].ran() || !scores[version].ran()) {
      scores[version] = Score();
      continue;
    }
    scores[version].typicalDb /= static_cast<double>(chosen.size());
    scores[version].judgement = pair_.judge().conclude(tallies[0][version]);
  }
  return std::move(scores);
}

Gain Trials::gain(const Score& before, const Score& after) const {
  Gain best;
  for (std::size_t index = 0; index < std::min(before.targets.size(), after.targets.size()); ++index) {
    Gain whole{.beforeDb = before.targets[index].figures().rank(),
               .afterDb = after.targets[index].figures().rank()};
    whole.decibels = bounded(whole.afterDb) - bounded(whole.beforeDb);
    // The whole output is the plainer figure: a slice speaks only where it has much more to say.
    const Gain slices = gainOnWorstSlices(before.targets[index], after.targets[index]);
    Gain found =
        slices.decibels > std::max(2 * whole.decibels, whole.decibels + kWorstSlicesDb) ? slices : whole;
    found.ofOutput = targets_[index].isOutput;
    found.value = pair_.valuesAt(*targets_[index].taps).reference;
    if (index == 0 || found.decibels > best.decibels) best = found;
  }
  best.taskDb = taskGainDb(before.judgement, after.judgement);
  best.before = before.judgement;
  best.after = after.judgement;
  return best;
}

}  // namespace ql
