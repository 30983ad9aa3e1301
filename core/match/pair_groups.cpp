#include "core/match/pair_groups.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/crew.h"
#include "core/base/progress.h"
#include "core/match/weights.h"

namespace ql {
namespace {

constexpr int kPasses = 4;
constexpr int kLookAhead = 4;
/// Bounds the work on a model with thousands of equal siblings or equally shaped weights.
constexpr std::size_t kCandidatesTried = 64;
/// Finding its place among more operands would take too long for each of them.
constexpr std::size_t kMostOperandsTold = 1024;
constexpr double kSameWeights = 0.9;
constexpr double kSameValues = 0.7;
constexpr double kClearLead = 0.05;

bool commutes(const std::string& kind) {
  return kind == "Add" || kind == "Mul" || kind == "Min" || kind == "Max";
}

/// What is compared to tell siblings apart, worked out once for each group.
struct Traits {
  WeightSketch weights;
  std::size_t sequel = 0;  ///< A hash of the operators that follow.
};

std::vector<Traits> traitsOf(const Anatomy& model) {
  const std::vector<Group>& groups = model.groups();
  std::vector<Traits> traits(groups.size());
  forEachTask(std::ssize(groups),
              [&](std::int64_t index) { traits[index].weights = sketchWeights(model, groups[index]); });
  // Consumers come later, so each round sees their hashes of the round before.
  for (int round = 0; round < kLookAhead; ++round) {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      std::size_t sum = 0;
      for (const int consumer : groups[index].consumers) {
        const Group& next = groups[consumer];
        const auto operand = commutes(next.kind) || next.inputs.size() > kMostOperandsTold
                                 ? 0
                                 : std::ranges::find(next.inputs, index) - next.inputs.begin();
        sum += std::hash<std::string>()(
            fmt::format("{} {} {} {}", next.kind, next.size, operand, traits[consumer].sequel));
      }
      traits[index].sequel = sum;
    }
  }
  return traits;
}

class GroupMatcher {
 public:
  explicit GroupMatcher(const Sided<const Anatomy*>& models) : models_(models) {
    for (const Side side : kSides) {
      traits_[side] = traitsOf(*models[side]);
      partners_[side].assign(traits_[side].size(), kNone);
      pairedConsumers_[side].resize(traits_[side].size());
    }
    for (int index = 0; index < traits_.quantized.size(); ++index) {
      const WeightSketch& weights = traits_.quantized[index].weights;
      if (weights.rows > 0) unpairedByShape_[{weights.rows, weights.columns}].insert(index);
    }
  }

  void pairEnds(const std::vector<Sided<SlotId>>& ends, PairedBy by) {
    for (const auto& [reference, quantized] : ends) {
      const Sided<int> pair{models_.reference->placeOf(reference).first,
                            models_.quantized->placeOf(quantized).first};
      if (pair.reference != kNone && pair.quantized != kNone && bothFree(pair)) accept(pair, by);
    }
  }

  /// False once nothing new was found.
  bool spread() {
    const std::size_t before = pairs_.size();
    for (int reference = 0; reference < partners_.reference.size(); ++reference) {
      throwIfCancelled();
      if (partners_.reference[reference] == kNone) pairAmongSiblings(reference);
      if (partners_.reference[reference] == kNone) pairByWeightsAlone(reference);
    }
    return pairs_.size() > before;
  }

  std::vector<GroupPair> result() {
    std::ranges::sort(pairs_, {}, [](const GroupPair& pair) { return pair.groups.reference; });
    return std::move(pairs_);
  }

 private:
  const Group& group(Side side, int index) const { return models_[side]->groups()[index]; }
  bool bothFree(Sided<int> pair) const {
    return partners_.reference[pair.reference] == kNone && partners_.quantized[pair.quantized] == kNone;
  }

  bool sizesAgree(Sided<int> pair) const {
    const std::int64_t reference = group(Side::Reference, pair.reference).size;
    const std::int64_t quantized = group(Side::Quantized, pair.quantized).size;
    return reference < 0 || quantized < 0 || reference == quantized;
  }

  bool alike(Sided<int> pair) const {
    const Group& reference = group(Side::Reference, pair.reference);
    const Group& quantized = group(Side::Quantized, pair.quantized);
    const WeightSketch& first = traits_.reference[pair.reference].weights;
    const WeightSketch& second = traits_.quantized[pair.quantized].weights;
    if (reference.port != quantized.port || !sizesAgree(pair)) return false;
    // A pointwise convolution and a matrix product can be the same layer.
    if (first.rows > 0 && second.rows > 0 && first.rows == second.rows && first.columns == second.columns)
      return true;
    return reference.kind == quantized.kind && first.rows * first.columns == second.rows * second.columns;
  }

  double weightsLikeness(Sided<int> pair) const {
    return likeness(traits_.reference[pair.reference].weights, traits_.quantized[pair.quantized].weights);
  }

  double valuesLikeness(Sided<int> pair) const {
    const Sighting* reference =
        models_.reference->sightingOf(group(Side::Reference, pair.reference).stages.back());
    const Sighting* quantized =
        models_.quantized->sightingOf(group(Side::Quantized, pair.quantized).stages.back());
    if (reference == nullptr || quantized == nullptr) return 0;
    double best = 0;
    for (const auto& glimpse : *quantized->glimpses)
      best = std::max(best, correlation(reference->glimpses->at(0), glimpse));
    return best;
  }

  bool sameName(Sided<int> pair) const {
    const auto label = [&](Side side) {
      return models_[side]->plan().graph().labelOf(models_[side]->headOf(group(side, pair[side]))->node);
    };
    return label(Side::Quantized).starts_with(label(Side::Reference));
  }

  /// The unpaired groups of one side that read exactly `inputs`.
  std::vector<int> freeReadersOf(Side side, const std::vector<int>& inputs, bool inAnyOrder = false) {
    const int rarest =
        std::ranges::min(inputs, {}, [&](int input) { return group(side, input).consumers.size(); });
    std::vector<int> readers;
    const std::vector<int>& consumers = group(side, rarest).consumers;
    std::size_t& paired = pairedConsumers_[side][rarest];
    while (paired < consumers.size() && partners_[side][consumers[paired]] != kNone) ++paired;
    for (const int consumer : std::span(consumers).subspan(paired)) {
      if (partners_[side][consumer] != kNone) continue;
      const Group& reader = group(side, consumer);
      if (reader.inputs == inputs ||
          ((inAnyOrder || commutes(reader.kind)) && std::ranges::is_permutation(reader.inputs, inputs))) {
        readers.push_back(consumer);
      }
      if (readers.size() == kCandidatesTried) break;
    }
    return readers;
  }

  void pairAmongSiblings(int reference) {
    const std::vector<int>& inputs = group(Side::Reference, reference).inputs;
    std::vector<int> mapped;
    mapped.reserve(inputs.size());
    for (const int input : inputs) mapped.push_back(partners_.reference[input]);
    if (mapped.empty() || std::ranges::count(mapped, kNone) > 0) return;

    std::vector<Sided<int>> options;
    // A converter may have swapped the operands, and that fault can only be told of a pair.
    for (const bool inAnyOrder : {false, true}) {
      for (const int quantized :
           options.empty() ? freeReadersOf(Side::Quantized, mapped, inAnyOrder) : std::vector<int>()) {
        if (alike({reference, quantized})) options.push_back({reference, quantized});
      }
    }
    if (options.empty()) return;
    auto [best, by] = choose(options);
    // A sibling in the reference may have the better claim.
    options = {best};
    for (const int rival : freeReadersOf(Side::Reference, inputs)) {
      if (rival != reference && alike({rival, best.quantized})) options.push_back({rival, best.quantized});
    }
    const auto [winner, winnerBy] = choose(options);
    if (winner.reference == reference) accept(best, std::max(by, winnerBy));
  }

  /// Applies one test after another, strongest first, until a single option is left.
  std::pair<Sided<int>, PairedBy> choose(std::vector<Sided<int>> options) const {
    const auto score = [&](PairedBy test, Sided<int> pair) -> double {
      if (test == PairedBy::Weights) return weightsLikeness(pair) > 0.5 ? weightsLikeness(pair) : 0;
      if (test == PairedBy::Consumers)
        return traits_.reference[pair.reference].sequel == traits_.quantized[pair.quantized].sequel ? 1 : 0;
      if (test == PairedBy::Values) return valuesLikeness(pair) > kSameValues ? valuesLikeness(pair) : 0;
      return sameName(pair) ? 1 : 0;
    };
    if (options.size() == 1) return {options[0], PairedBy::Structure};
    for (const PairedBy test : {PairedBy::Weights, PairedBy::Consumers, PairedBy::Values, PairedBy::Name}) {
      double best = 0;
      for (const Sided<int> option : options) best = std::max(best, score(test, option));
      std::erase_if(options, [&](Sided<int> option) { return score(test, option) < best - kClearLead; });
      if (options.size() == 1) return {options[0], test};
    }
    return {options[0], PairedBy::Order};
  }

  /// Crosses a stretch that the two models spell differently, such as a fused normalization.
  void pairByWeightsAlone(int reference) {
    const WeightSketch& weights = traits_.reference[reference].weights;
    const auto candidates = unpairedByShape_.find({weights.rows, weights.columns});
    if (candidates == unpairedByShape_.end()) return;
    int best = kNone;
    double bestLikeness = kSameWeights - kClearLead;
    std::size_t tried = 0;
    for (const int quantized : candidates->second) {
      if (++tried > kCandidatesTried) break;
      const double found = alike({reference, quantized}) ? weightsLikeness({reference, quantized}) : 0;
      // Among layers that share their weights, the first stays the choice.
      if (found > bestLikeness + kClearLead) std::tie(best, bestLikeness) = std::pair(quantized, found);
    }
    if (best != kNone) accept({reference, best}, PairedBy::WeightsAlone);
  }

  /// Records a pair, then works backwards: what feeds partners is a pair too.
  void accept(Sided<int> first, PairedBy firstBy) {
    for (std::vector<GroupPair> pending{{first, firstBy}}; !pending.empty();) {
      GroupPair pair = pending.back();
      pending.pop_back();
      if (!bothFree(pair.groups)) continue;
      pair.endsOnly = pair.by != PairedBy::Input && !alike(pair.groups);
      for (const Side side : kSides) partners_[side][pair.groups[side]] = pair.groups[opposite(side)];
      const WeightSketch& weights = traits_.quantized[pair.groups.quantized].weights;
      if (weights.rows > 0) unpairedByShape_[{weights.rows, weights.columns}].erase(pair.groups.quantized);
      pairs_.push_back(pair);
      if (pair.endsOnly) continue;
      for (const Sided<int> feeders : unpairedFeeders(pair.groups)) {
        if (sizesAgree(feeders) && (valuesLikeness(feeders) > kSameValues || sameWeightedLayer(feeders))) {
          pending.push_back({feeders, PairedBy::SameReader});
        }
      }
    }
  }

  bool sameWeightedLayer(Sided<int> pair) const {
    return traits_.reference[pair.reference].weights.rows > 0 && alike(pair);
  }

  std::vector<Sided<int>> unpairedFeeders(Sided<int> pair) const {
    Sided<std::vector<int>> free;
    for (const Side side : kSides) {
      std::ranges::copy_if(group(side, pair[side]).inputs, std::back_inserter(free[side]),
                           [&](int input) { return partners_[side][input] == kNone; });
    }
    std::vector<Sided<int>> feeders;
    if (free.reference.size() != free.quantized.size()) return feeders;
    if (free.reference.size() == 2 && commutes(group(Side::Reference, pair.reference).kind) &&
        valuesLikeness({free.reference[0], free.quantized[1]}) >
            valuesLikeness({free.reference[0], free.quantized[0]})) {
      std::ranges::reverse(free.quantized);
    }
    for (std::size_t index = 0; index < free.reference.size(); ++index)
      feeders.push_back({free.reference[index], free.quantized[index]});
    return feeders;
  }

  Sided<const Anatomy*> models_;
  Sided<std::vector<Traits>> traits_;
  Sided<std::vector<int>> partners_;
  Sided<std::vector<std::size_t>> pairedConsumers_;  ///< By group: so many of its first have partners.
  std::map<std::pair<std::int64_t, std::int64_t>, std::set<int>> unpairedByShape_;
  std::vector<GroupPair> pairs_;
};

}  // namespace

std::vector<GroupPair> pairGroups(const Sided<const Anatomy*>& models,
                                  const std::vector<Sided<SlotId>>& inputs,
                                  const std::vector<Sided<SlotId>>& outputs) {
  GroupMatcher matcher(models);
  matcher.pairEnds(inputs, PairedBy::Input);
  matcher.spread();
  matcher.pairEnds(outputs, PairedBy::Output);
  for (int pass = 1; pass < kPasses && matcher.spread(); ++pass) {
  }
  return matcher.result();
}

std::string describe(PairedBy by) {
  // clang-format off
  switch (by) {
    case PairedBy::Input: return tr("The same input of both models.");
    case PairedBy::Structure: return tr("The same operator and shape, reading the same layers.");
    case PairedBy::Weights: return tr("The same operator, reading the same layers; its weights tell it from its siblings.");
    case PairedBy::Consumers: return tr("The same operator, reading the same layers; what follows it tells it from its siblings.");
    case PairedBy::Values: return tr("The same operator, reading the same layers; its values tell it from its siblings.");
    case PairedBy::Name: return tr("The same operator, reading the same layers; only its name tells it from its siblings.");
    case PairedBy::Order: return tr("One of several equal operators that read the same layers; paired by their order in the files.");
    case PairedBy::WeightsAlone: return tr("The same weights and shape, though the operators before it differ.");
    case PairedBy::SameReader: return tr("It feeds the same layer in both models.");
    default: return tr("The same output of both models.");
  }
  // clang-format on
}

}  // namespace ql
