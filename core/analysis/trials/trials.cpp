#include "core/analysis/trials/trials.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/trials/version.h"
#include "core/kernels/arithmetic/elementwise.h"

namespace ql {
namespace {

/// Beyond this, float32's own rounding decides the figure.
constexpr double kNoiseFloorDb = 100;
constexpr double kNonFiniteDb = -200;
/// Slices this close to the worst one are judged with it, so that one slice's luck does not decide.
constexpr double kWorstSlicesDb = 3;
constexpr std::int64_t kKeptReferenceValues = 1 << 20;

bool selects(const std::string& kind) {
  return kind.find("NonMaxSuppression") != std::string::npos || kind.find("Detection") != std::string::npos ||
         kind == "TopK" || kind == "ArgMax" || kind == "ArgMin" || kind == "NonZero";
}

std::vector<Trials::Target> chooseTargets(const PreparedPair& pair) {
  const Anatomy& reference = pair.anatomy(Side::Reference);
  const std::vector<Group>& groups = reference.groups();
  const Matching& matching = pair.matching();
  const auto targetAt = [&](const TapPair& taps, bool isOutput) {
    // A probability that is always tiny is a poor slice of any sound model.
    const int group = reference.placeOf(taps.taps.reference.slot).first;
    const bool probabilities =
        group != kNone && (groups[group].kind == "Softmax" || groups[group].kind == "Sigmoid");
    return Trials::Target{&taps, probabilities ? kNone : measuredChannelAxis(pair, taps), isOutput};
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
  for (const Output& output : matching.outputs) {
    const int group = reference.placeOf(output.taps.reference.slot).first;
    if (pair.measurable(output) && group != kNone && !selected[group])
      targets.push_back(targetAt(output, true));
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

void merge(Score& total, const Score& part) {
  if (part.targets.empty()) total.targets.clear();
  for (std::size_t index = 0; index < total.targets.size(); ++index)
    total.targets[index].merge(part.targets[index]);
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

Trials::Trials(const PreparedPair& pair, Progress& progress, std::vector<KeptTensors> kept)
    : pair_(pair), progress_(progress), targets_(chooseTargets(pair)), kept_(std::move(kept)) {
  kept_.resize(mostSamples());
}

std::int64_t Trials::smallestTarget() const {
  std::int64_t smallest = std::numeric_limits<std::int64_t>::max();
  for (const Target& target : targets_) {
    const Sighting* seen = pair_.anatomy(Side::Reference).sighting(target.taps->taps.reference.slot);
    smallest = std::min(smallest, elementCount(seen->shape));
  }
  return smallest;
}

Tensors Trials::referenceValues(std::int64_t chosen, const Tensors& inputs) {
  std::map<SlotId, Tensor>& kept = kept_[chosen].reference;
  Slots slots;
  for (const Target& target : targets_) slots.push_back(target.taps->taps.reference.slot);
  const bool known = std::ranges::all_of(slots, [&](SlotId slot) { return kept.contains(slot); });
  Tensors values = known ? Tensors(slots.size()) : runPlan(pair_.plan(Side::Reference), inputs, slots);
  std::int64_t count = 0;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    if (known) values[index] = kept[slots[index]];
    count += values[index].size();
    if (count <= kKeptReferenceValues) kept[slots[index]] = values[index];
    values[index] = targets_[index].taps->taps.reference.real(values[index]);
  }
  return values;
}

std::vector<Score> Trials::run(const Repair& base, const std::vector<Repair>& variants, std::int64_t samples,
                               int watched) {
  const Layer* watchedLayer = watched == kNone ? nullptr : &pair_.matching().layers[watched];
  Slots wanted;
  Score empty;
  for (const Target& target : targets_) {
    wanted.push_back(target.taps->taps.quantized.slot);
    empty.targets.emplace_back(target.sliceAxis);
  }
  if (watchedLayer != nullptr) wanted.push_back(watchedLayer->taps.quantized.slot);

  std::vector<Version> versions;
  versions.reserve(variants.size());
  Slots shared = wanted;
  for (const Repair& variant : variants) {
    const Slots& start = versions.emplace_back(pair_, variant, &base, wanted).startingSlots();
    shared.insert(shared.end(), start.begin(), start.end());
  }
  const std::optional<Recomputation> own =
      watchedLayer == nullptr ? std::nullopt : std::optional(Recomputation(pair_, watched));
  if (own) shared.insert(shared.end(), own->upstreamSlots().begin(), own->upstreamSlots().end());
  const Version first(pair_, base, nullptr, shared);

  const int threads = pair_.threadsFor(samples);
  std::vector<std::vector<Score>> parts(threads, std::vector(variants.size() + 1, empty));
  forEachInParallel(samples, threads, progress_, [&](int worker, std::int64_t chosen) {
    const Tensors sample = pair_.samples().read(chosen);
    const Tensors referenceInputs = pair_.adapter().inputsFor(Side::Reference, sample);
    const Tensors expected = referenceValues(chosen, referenceInputs);
    // The first run's tensors are the model's as written: good until the first change.
    std::map<SlotId, Tensor> known = base.empty() ? kept_[chosen].quantized : std::map<SlotId, Tensor>();
    std::erase_if(known, [&](const auto& entry) {
      return std::ranges::any_of(versions,
                                 [&](const Version& version) { return version.changes(entry.first); });
    });
    Tensor ownReference;
    for (std::size_t index = 0; index <= versions.size(); ++index) {
      Score& score = parts[worker][index];
      if (score.targets.empty()) continue;
      try {
        const std::map<SlotId, Tensor> held = (index == 0 ? first : versions[index - 1]).run(sample, known);
        if (index == 0) known = held;
        for (std::size_t target = 0; target < targets_.size(); ++target) {
          const TapPair& taps = *targets_[target].taps;
          score.targets[target].add(expected[target],
                                    taps.aligned(held.at(taps.taps.quantized.slot), expected[target].shape()),
                                    chosen);
        }
        if (!own) continue;
        if (index == 0) ownReference = own->compute(referenceInputs, held);
        const Tensor values =
            watchedLayer->aligned(held.at(watchedLayer->taps.quantized.slot), ownReference.shape());
        score.own.add(ownReference, values, chosen);
        score.ownErrors.add(binary(BinaryOp::Sub, values, ownReference).values<float>());
        score.values.add(values.values<float>());
      } catch (const Error&) {
        score.targets.clear();  // A change that cannot run proves nothing.
        if (index == 0) break;
      }
    }
    progress_.advance();
  });
  for (const std::vector<Score>& part : parts | std::views::drop(1)) {
    for (std::size_t index = 0; index < part.size(); ++index) merge(parts[0][index], part[index]);
  }
  if (parts[0][0].targets.empty()) parts[0].assign(parts[0].size(), Score());
  return std::move(parts[0]);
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
  return best;
}

}  // namespace ql
