#include "core/repair/fitting/bench.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/runtime/execution.h"
#include "core/tensor/convert.h"

namespace ql::repair {
namespace {

/// More change ranges little, and time and memory stay bounded.
constexpr std::int64_t kMostSamples = 128;
constexpr std::int64_t kSpecimensWanted = 96;
constexpr int kMostVariants = 2;
constexpr std::size_t kMostHeldOut = 24;
constexpr std::size_t kFewestToHoldOut = 6;
constexpr std::size_t kFamilies = 6;
constexpr std::int64_t kFeatures = 1024;
constexpr std::int64_t kLargestKeptOutput = 2 << 20;

using Features = std::vector<double>;

Features featuresOf(const Tensor& output) {
  Features features(kFeatures);
  const Tensor values = toFloat(output);
  for (std::int64_t index = 0; index < values.size(); ++index)
    features[index % kFeatures] += values.values<float>()[index];
  return features;
}

double distanceOf(const Features& first, const Features& second) {
  const double sum = std::transform_reduce(first.begin(), first.end(), second.begin(), 0.0, std::plus(),
                                           [](double a, double b) { return (a - b) * (a - b); });
  return std::isfinite(sum) ? sum : 0;
}

/// Crops of one photo must not vouch for each other. So samples go by families, each round a sample that is
/// far from the families before it.
std::vector<int> foldsOf(const std::vector<Features>& samples) {
  std::vector<std::size_t> family(samples.size());
  std::vector<double> distance(samples.size(), HUGE_VAL);
  for (std::size_t next = 0; next < kFamilies; ++next) {
    const Features& head = samples[std::ranges::max_element(distance) - distance.begin()];
    for (std::size_t index = 0; index < samples.size(); ++index) {
      if (const double own = distanceOf(head, samples[index]); own < distance[index])
        std::tie(distance[index], family[index]) = std::pair(own, next);
    }
  }
  std::vector<std::size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return family[index]; });
  // Folds of one size matter more than whole families, so the two at the borders are cut.
  std::vector<int> folds(samples.size());
  for (std::size_t place = 0; place < order.size(); ++place)
    folds[order[place]] = static_cast<int>(place * kFolds / order.size());
  return folds;
}

}  // namespace

Bench::Bench(const ModelPtr& reference, const Samples& samples, const CompareOptions& options,
             Progress& progress)
    : twins_(Sided<ModelPtr>{reference, reference}, samples, options, progress),
      progress_(progress),
      variation_(reference->graph()) {
  const Ints chosen = twins_.someSamples(kMostSamples);
  std::vector<Features> features(chosen.size());
  progress.begin(tr("Sorting the samples"), std::ssize(chosen));
  inParallel(std::ssize(chosen), [&](std::int64_t index) {
    try {
      const Specimen specimen{chosen[index]};
      const Tensors inputs = inputsOf(specimen);
      const Tensor output = toFloat(expectedOf(specimen, inputs).at(0));
      if (std::ranges::none_of(output.values<float>(), [](float value) { return std::isnan(value); }))
        features[index] = featuresOf(output);
    } catch (const Error& error) {
      // The comparisons before and after tell of each sample that is left out.
      if (error.forMemory() || index == 0) throw;
    }
    progress.advance();
  });
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    if (features[index].empty()) continue;
    specimens_.push_back({chosen[index]});
    variation_.observe(inputsOf(specimens_.back()));
  }
  std::erase(features, Features());
  require(!features.empty(), "the reference gives NaN on every sample");

  const std::size_t given = specimens_.size();
  holdsOut_ = given >= kFewestToHoldOut;
  const std::vector<int> folds = foldsOf(features);
  for (std::size_t index = 0; index < given; ++index)
    specimens_[index].fold = holdsOut_ ? folds[index] : static_cast<int>(index % kHeldOutFold);
  for (int variant = 1; variant <= kMostVariants && variation_.applies(); ++variant) {
    for (std::size_t index = 0; index < given && specimens_.size() < kSpecimensWanted; ++index)
      specimens_.push_back({specimens_[index].sample, variant, specimens_[index].fold});
  }
}

Specimens Bench::heldOut() const {
  Specimens chosen;
  for (const Specimen& specimen : specimens_) {
    if ((!holdsOut_ || specimen.fold == kHeldOutFold) && chosen.size() < kMostHeldOut)
      chosen.push_back(specimen);
  }
  return chosen;
}

Specimens Bench::someOfEachFold(std::size_t count) const {
  std::array<int, kFolds> seen{};
  std::multimap<std::pair<int, int>, Specimen> byTurn;
  for (const Specimen& specimen : specimens_)
    byTurn.emplace(std::pair(seen.at(specimen.fold)++, -specimen.fold), specimen);
  Specimens chosen;
  for (const auto& [turn, specimen] : byTurn) {
    if (chosen.size() < count) chosen.push_back(specimen);
  }
  return chosen;
}

Tensors Bench::inputsOf(const Specimen& specimen) const {
  Tensors inputs = twins_.inputsFor(twins_.read(specimen.sample)).reference;
  if (specimen.variant == 0) return inputs;
  const auto seed = static_cast<std::uint32_t>(specimen.sample * kMostVariants + specimen.variant);
  return variation_.vary(std::move(inputs), specimen.variant, seed);
}

void Bench::inParallel(std::int64_t items, const std::function<void(std::int64_t)>& work) const {
  std::atomic<std::int64_t> next = 0;
  const int threads = twins_.threadsFor(items);
  // Items differ widely in size, so each thread takes the next when it is free.
  forEachInParallel(threads, threads, progress_, [&](int /*worker*/, std::int64_t /*item*/) {
    for (std::int64_t item = next++; item < items; item = next++) work(item);
  });
}

Tensors Bench::expectedOf(const Specimen& specimen, const Tensors& inputs) const {
  const std::pair key(specimen.sample, specimen.variant);
  if (const std::scoped_lock lock(mutex_); expected_.contains(key)) return expected_.at(key);
  const Plan& plan = twins_.plan(Side::Reference);
  Tensors outputs = runPlan(plan, inputs, slotsOf(plan.graph().outputs));
  std::int64_t bytes = 0;
  for (const Tensor& output : outputs) bytes += output.byteSize();
  if (const std::scoped_lock lock(mutex_); bytes <= kLargestKeptOutput) expected_[key] = outputs;
  return outputs;
}

std::vector<Judgement> Bench::judge(const Specimens& specimens, std::size_t versions,
                                    const std::function<void(const Tensors&, const Deliver&)>& run) const {
  const Slots slots = slotsOf(twins_.plan(Side::Reference).graph().outputs);
  std::vector tallies(specimens.size(), std::vector<Judge::Tallies>(versions));
  inParallel(std::ssize(specimens), [&](std::int64_t index) {
    const Tensors inputs = inputsOf(specimens[index]);
    const Tensors expected = expectedOf(specimens[index], inputs);
    run(inputs, [&](std::size_t version, const Tensors& outputs) {
      twins_.judge().add(tallies[index][version], specimens[index].sample, inputs,
                         [&](Side side, SlotId slot) {
                           return (side == Side::Reference ? expected : outputs)
                               .at(std::ranges::find(slots, slot) - slots.begin());
                         });
    });
  });
  std::vector<Judgement> judgements;
  for (std::size_t version = 0; version < versions; ++version) {
    Judge::Tallies total;
    for (const auto& ofSpecimen : tallies) merge(total, ofSpecimen[version]);
    judgements.push_back(twins_.judge().conclude(total));
  }
  return judgements;
}

}  // namespace ql::repair
