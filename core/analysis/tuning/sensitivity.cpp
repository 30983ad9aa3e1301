#include "core/analysis/tuning/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <utility>
#include "core/analysis/trials/trials.h"
#include "core/analysis/tuning/float_layers.h"
#include "core/base/crew.h"
#include "core/base/error.h"

namespace ql {
namespace {

/// Versions that share one run of their common start. It is also how often results arrive.
constexpr std::size_t kBatch = 8;
constexpr double kDefaultGainDb = 10;
constexpr std::size_t kMostScopes = 48;
constexpr std::size_t kMostLayersPruned = 24;
/// In passes over the samples, unless the run is thorough.
constexpr double kPassesForLayers = 14;
constexpr double kPassesForPlan = 12;
constexpr double kPassesForPruning = 4;
/// In float and alone, each from the middle of the model on average, and a part of their common start.
constexpr double kRunsPerEntry = 1.25;
constexpr std::int64_t kFewestLayerSamples = 4;
constexpr double kFewestEntries = 32;
constexpr double kMostEntries = 160;

/// Each operator type, and the largest scopes at any depth. Of two with the same layers, the first is kept.
std::vector<SensitivityEntry> groupsOf(const Comparison& comparison, const std::vector<int>& layers) {
  std::map<std::string, std::vector<int>> byOperator;
  std::map<std::string, std::vector<int>> byScope;
  for (const int index : layers) {
    byOperator[comparison.layers[index].op].push_back(index);
    const std::string& name = comparison.shortNameOf(comparison.layers[index]);
    for (std::size_t end = name.find('/', 1); end != std::string::npos; end = name.find('/', end + 1))
      byScope[name.substr(0, end)].push_back(index);
  }
  std::set<std::vector<int>> seen{layers};
  const auto isNew = [&](const std::vector<int>& members) {
    return members.size() > 1 && seen.insert(members).second;
  };
  std::vector<SensitivityEntry> groups;
  for (const auto& [op, members] : byOperator) {
    if (isNew(members)) groups.push_back({.name = tr("every {}", op), .layers = members});
  }
  std::vector<SensitivityEntry> scopes;
  for (const auto& [scope, members] : byScope) {
    if (isNew(members)) scopes.push_back({.name = tr("scope {}", scope), .layers = members});
  }
  std::ranges::stable_sort(scopes, std::greater(),
                           [](const SensitivityEntry& each) { return each.layers.size(); });
  groups.insert(groups.end(), scopes.begin(), scopes.begin() + std::min(scopes.size(), kMostScopes));
  return groups;
}

class SensitivityRun {
 public:
  SensitivityRun(const PreparedPair& pair, const Comparison& comparison, bool thorough, Progress& progress,
                 const std::function<void(SensitivityPtr)>& onPartial)
      : comparison_(comparison),
        thorough_(thorough),
        onPartial_(onPartial),
        layers_(pair, comparison),
        trials_(pair, progress) {
    result_.samples = trials_.mostSamples();
  }

  void measure() {
    const std::vector<int> layers = layers_.quantizedLayers();
    require(!layers.empty(), "no measured layer of this model is quantized");
    for (const int index : layers)
      result_.layers.push_back(
          {.name = comparison_.shortNameOf(comparison_.layers[index]), .layers = {index}});
    result_.groups = groupsOf(comparison_, layers);
    for (auto* list : {&result_.layers, &result_.groups}) {
      for (SensitivityEntry& entry : *list) entry.extraBytes = layers_.extraBytes(entry.layers);
    }
    const std::vector<SensitivityEntry*> entries = entriesWithinBudget();
    const std::size_t layersTried = entries.size() - result_.groups.size();
    const std::int64_t samples = result_.layerSamples > 0 ? result_.layerSamples : result_.samples;
    result_.baselineDb = run(tr("Measuring samples"), {}, {}, result_.samples)[0].worstDb();
    double totalLoss = 0;
    for (std::size_t start = 0; start < entries.size(); start += kBatch) {
      const auto batch = std::span(entries).subspan(start, std::min(kBatch, entries.size() - start));
      const std::string stage = tr("Trying each layer in float, and alone: {} of {}", start, entries.size());
      std::vector<Patch> inFloat;
      std::vector<Patch> alone;
      for (const SensitivityEntry* entry : batch) {
        inFloat.push_back(layers_.inFloat(entry->layers));
        alone.push_back(layers_.allInFloatBut(entry->layers));
      }
      const std::vector<Score> floatScores = run(stage, {}, inFloat, samples);
      const std::vector<Score> aloneScores = run(stage, layers_.allInFloat(), alone, samples);
      if (result_.layerSamples > 0) result_.layerBaselineDb = floatScores[0].worstDb();
      for (std::size_t index = 0; index < batch.size(); ++index) {
        batch[index]->inFloatDb = floatScores[index + 1].worstDb();
        batch[index]->aloneDb = aloneScores[index + 1].worstDb();
        batch[index]->inFloatAgreement = agreementOf(floatScores[index + 1]);
        batch[index]->share =
            std::max(0.0, aloneScores[index + 1].judgement.loss() - aloneScores[0].judgement.loss());
        if (start + index < layersTried) totalLoss += batch[index]->share;
      }
      publish();
    }
    double untriedShare = 0;
    for (SensitivityEntry& entry : result_.layers) {
      if (!std::isnan(entry.share)) continue;
      entry.share = comparison_.layers[entry.layers[0]].share;
      untriedShare += std::fmax(entry.share, 0);
    }
    for (SensitivityEntry* entry : entries)
      entry->share =
          totalLoss > 0 ? std::min(1.0, (1 - untriedShare) * entry->share / totalLoss) : kUndefined;
  }

  void resume(const Sensitivity& known) {
    result_ = known;
    result_.plan.reset();
  }

  /// Noise from different layers adds up, so those that do most harm alone go first. Each step is run.
  void search(std::optional<double> targetDb) {
    const double usable = std::isfinite(result_.baselineDb) ? result_.baselineDb : 20;
    const Answers answers = comparison_.verdict.answers;
    const bool aimsAtAnswers = !targetDb && isHarmed(answers);
    PrecisionPlan plan{.targetDb = aimsAtAnswers ? kUndefined
                                                 : targetDb.value_or(std::ceil(usable + kDefaultGainDb))};
    const std::string stage = tr("Searching for layers to keep at higher precision");
    reached_ = run(stage, {}, {}, result_.samples)[0];
    plan.curve.push_back(
        {.bytes = bytesWith({}), .sqnrDb = result_.baselineDb, .agreement = agreementOf(reached_)});
    std::vector<SensitivityEntry> units = unitsByHarm();
    units.resize(countToKeep(units, stage, plan));
    plan.reached = meets(reached_, plan);
    if (plan.reached && units.size() <= kMostLayersPruned) prune(units, plan);
    plan.sqnrDb = reached_.worstDb();
    plan.layers = layersOf(units);
    plan.bytes = bytesWith(plan.layers);
    plan.overrides = layers_.overridesFor(plan.layers);
    plan.sentence = sentenceOn(plan);
    result_.plan = std::move(plan);
  }

  SensitivityPtr snapshot() const { return std::make_shared<const Sensitivity>(result_); }

 private:
  double runsWithin(double passes) const { return thorough_ ? HUGE_VAL : trials_.runsWithin(passes); }

  /// The likeliest layers, then the groups. Fewer samples are taken first, and then fewer entries.
  std::vector<SensitivityEntry*> entriesWithinBudget() {
    const double affordable = runsWithin(kPassesForLayers) / kRunsPerEntry;
    const auto wanted = static_cast<double>(result_.layers.size() + result_.groups.size());
    const double most = thorough_ ? wanted : std::min(wanted, kMostEntries);
    const auto samples = static_cast<std::int64_t>(
        std::min<double>(result_.samples, std::max<double>(affordable / most, kFewestLayerSamples)));
    if (samples < result_.samples) result_.layerSamples = samples;
    const auto count =
        static_cast<std::size_t>(std::min(most, std::max(affordable / samples, kFewestEntries)));
    if (count < wanted) result_.groups.resize(std::min(result_.groups.size(), count / 4));

    std::vector<SensitivityEntry*> entries;
    entries.reserve(count);
    for (SensitivityEntry& entry : result_.layers) entries.push_back(&entry);
    if (count < wanted) {
      std::ranges::stable_sort(entries, {},
                               [&](const SensitivityEntry* entry) { return likelyHarmOf(*entry); });
      entries.resize(std::min(entries.size(), count - result_.groups.size()));
      std::ranges::sort(entries);  // Neighbours in the model share most of a run.
    }
    for (SensitivityEntry& entry : result_.groups) entries.push_back(&entry);
    return entries;
  }

  /// By the comparison alone; the least comes first.
  std::pair<double, double> likelyHarmOf(const SensitivityEntry& entry) const {
    const LayerResult& layer = comparison_.layers[entry.layers[0]];
    return {-std::fmax(layer.share, 0), std::fmin(layer.own.rank(), HUGE_VAL)};
  }

  /// How many of `units` meet the target, or all. One is added at a time while the budget allows. After that
  /// their number doubles, and the last gap is halved.
  std::size_t countToKeep(std::span<const SensitivityEntry> units, const std::string& stage,
                          PrecisionPlan& plan) {
    constexpr double kVersionsForDoubling = 8;
    constexpr int kFewestHalvings = 2;
    const double limit = trials_.runsSpent() + runsWithin(kPassesForPlan);
    const auto scoreWith = [&](std::size_t count) {
      return run(stage, layers_.asAdvised(layersOf(units.first(count))), {}, result_.samples)[0];
    };
    std::map<std::size_t, Score> scores;
    std::size_t tooFew = 0;
    std::size_t count = 0;
    while (!meets(reached_, plan) && count < units.size()) {
      const bool oneByOne =
          count == 0 || trials_.runsSpent() + kVersionsForDoubling * result_.samples < limit;
      tooFew = std::exchange(count, std::min(oneByOne ? count + 1 : 2 * count, units.size()));
      reached_ = scores[count] = scoreWith(count);
    }
    for (int halvings = 0; meets(reached_, plan) && count - tooFew > 1 &&
                           (halvings < kFewestHalvings || trials_.runsSpent() < limit);
         ++halvings) {
      const std::size_t middle = (tooFew + count) / 2;
      (meets(scores[middle] = scoreWith(middle), plan) ? count : tooFew) = middle;
      reached_ = scores[count];
    }
    std::size_t before = 0;
    for (const auto& [taken, score] : scores) {
      if (taken > count) break;
      const std::string& name = units[before].name;
      plan.curve.push_back({taken - before > 1 ? tr("{} and {} more", name, taken - before - 1) : name,
                            bytesWith(layersOf(units.first(taken))), score.worstDb(), agreementOf(score)});
      before = taken;
    }
    return count;
  }

  std::vector<Score> run(const std::string& stage, const Patch& base, const std::vector<Patch>& variants,
                         std::int64_t samples) {
    std::vector<Score> scores = trials_.run(stage, base, variants, samples);
    if (!trials_.failure().empty()) throw Error(trials_.failure());
    return scores;
  }

  static double agreementOf(const Score& score) {
    return score.judgement.tasks.empty() ? kUndefined : score.judgement.tasks.front().agreement;
  }

  static bool meets(const Score& score, const PrecisionPlan& plan) {
    return std::isnan(plan.targetDb) ? score.judgement.answers() == Answers::Kept
                                     : score.worstDb() >= plan.targetDb;
  }

  void publish() const {
    if (!onPartial_) return;
    Sensitivity partial = result_;  // Its losses are no shares until all are known.
    for (auto* list : {&partial.layers, &partial.groups}) {
      for (SensitivityEntry& entry : *list) entry.share = kUndefined;
    }
    onPartial_(std::make_shared<const Sensitivity>(std::move(partial)));
  }

  std::int64_t bytesWith(const std::vector<int>& layers) const {
    return comparison_.models.quantized->file->fileBytes + layers_.extraBytes(layers);
  }

  static std::vector<int> layersOf(std::span<const SensitivityEntry> units) {
    std::set<int> layers;
    for (const SensitivityEntry& unit : units) layers.insert(unit.layers.begin(), unit.layers.end());
    return {layers.begin(), layers.end()};
  }

  std::vector<SensitivityEntry> unitsByHarm() const {
    std::vector<SensitivityEntry> sorted = result_.layers;
    std::ranges::stable_sort(sorted, {}, [&](const SensitivityEntry& entry) {
      return std::tuple(-std::fmax(entry.share, 0), std::fmin(entry.aloneDb, HUGE_VAL), likelyHarmOf(entry));
    });
    std::vector<SensitivityEntry> units;
    std::set<int> covered;
    for (SensitivityEntry& entry : sorted) {
      if (covered.contains(entry.layers[0])) continue;
      entry.layers = layers_.tiedTo(entry.layers[0]);
      covered.insert(entry.layers.begin(), entry.layers.end());
      units.push_back(std::move(entry));
    }
    return units;
  }

  /// Drops, one at a time, the layer whose absence costs least, for as long as the target holds.
  void prune(std::vector<SensitivityEntry>& units, const PrecisionPlan& plan) {
    const double limit = trials_.runsSpent() + runsWithin(kPassesForPruning);
    while (units.size() > 1 &&
           trials_.runsSpent() + static_cast<double>(units.size() * result_.samples) <= limit) {
      std::vector<Patch> without;
      for (std::size_t index = 0; index < units.size(); ++index) {
        std::vector<SensitivityEntry> rest = units;
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(index));
        without.push_back(layers_.asAdvised(layersOf(rest)));
      }
      const std::vector<Score> scores = run(tr("Checking that each layer is needed"),
                                            layers_.asAdvised(layersOf(units)), without, result_.samples);
      const auto best =
          std::ranges::max_element(scores.begin() + 1, scores.end(), {}, [&](const Score& score) {
            return std::isnan(plan.targetDb) ? -score.judgement.loss() : score.worstDb();
          });
      if (!meets(*best, plan)) return;
      reached_ = *best;
      units.erase(units.begin() + (best - scores.begin() - 1));
    }
  }

  std::string sentenceOn(const PrecisionPlan& plan) const {
    const bool aimsAtAnswers = std::isnan(plan.targetDb);
    const std::string target = formatDecibels(plan.targetDb);
    if (!plan.reached) {
      constexpr double kFloatNoiseDb = 90;
      if (plan.sqnrDb >= kFloatNoiseDb)
        return tr("With every layer in float the output has {}, which is float32's own noise.",
                  formatDecibels(plan.sqnrDb));
      return tr(
          "With every layer in float the output has {}, so the rest is no rounding: the models differ in "
          "their graphs or their weights.",
          formatDecibels(plan.sqnrDb));
    }
    if (plan.layers.empty())
      return aimsAtAnswers ? tr("On these samples the answers are kept as it is.")
                           : tr("The model reaches {} as it is.", target);
    const std::string sentence = tr(
        "Keeping {} of {} layers at higher precision lifts the output from {} to {}, and takes the file from "
        "{} to about {}.",
        plan.layers.size(), result_.layers.size(), formatDecibels(result_.baselineDb),
        formatDecibels(plan.sqnrDb), formatBytes(bytesWith({})), formatBytes(plan.bytes));
    return aimsAtAnswers ? sentence + ' ' +
                               tr("The answers are then kept: {}.", reached_.judgement.tasks.front().sentence)
                         : sentence;
  }

  const Comparison& comparison_;
  bool thorough_;
  const std::function<void(SensitivityPtr)>& onPartial_;
  FloatLayers layers_;
  Trials trials_;
  Sensitivity result_;
  Score reached_;  ///< By the plan so far.
};

}  // namespace

SensitivityPtr analyseSensitivity(const Comparison& comparison, const Samples& samples,
                                  const SensitivityOptions& options, Progress& progress,
                                  const std::function<void(SensitivityPtr)>& onPartial) {
  const Progress::Scope scope(progress);
  const Crew crew(options.run.threads);
  progress.begin(tr("Matching layers"));
  const PreparedPair pair(comparison, samples, options.run, progress);

  SensitivityRun run(pair, comparison, options.thorough, progress, onPartial);
  if (options.known) {
    run.resume(*options.known);
  } else {
    run.measure();
  }
  run.search(options.targetDb);
  return run.snapshot();
}

}  // namespace ql
