#include "core/analysis/tuning/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/trials/trials.h"
#include "core/analysis/tuning/float_repairs.h"
#include "core/analysis/tuning/same_layers.h"

namespace ql {
namespace {

/// Versions that share one run of their common start. It is also how often results arrive.
constexpr std::size_t kBatch = 8;
constexpr double kDefaultGainDb = 10;
constexpr std::size_t kMostScopes = 48;
constexpr std::size_t kMostLayersPruned = 24;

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
  SensitivityRun(const PreparedPair& pair, const Comparison& comparison, Progress& progress,
                 const std::function<void(SensitivityPtr)>& onPartial)
      : comparison_(comparison),
        progress_(progress),
        onPartial_(onPartial),
        repairs_(pair, comparison),
        trials_(pair, progress) {
    result_.samples = trials_.mostSamples();
  }

  void measure() {
    const std::vector<int> layers = repairs_.quantizedLayers();
    require(!layers.empty(), "no measured layer of this model is quantized");
    for (const int index : layers)
      result_.layers.push_back(
          {.name = comparison_.shortNameOf(comparison_.layers[index]), .layers = {index}});
    result_.groups = groupsOf(comparison_, layers);
    std::vector<SensitivityEntry*> entries;
    for (auto* list : {&result_.layers, &result_.groups}) {
      for (SensitivityEntry& entry : *list) entries.push_back(&entry);
    }
    progress_.begin(tr("Trying each layer in float, and alone"),
                    2 * result_.samples * static_cast<std::int64_t>((entries.size() + kBatch - 1) / kBatch));
    const Repair allInFloat = repairs_.inFloat(layers);
    for (std::size_t start = 0; start < entries.size(); start += kBatch) {
      const auto batch = std::span(entries).subspan(start, std::min(kBatch, entries.size() - start));
      std::vector<Repair> inFloat;
      std::vector<Repair> alone;
      for (const SensitivityEntry* entry : batch) {
        inFloat.push_back(repairs_.inFloat(entry->layers));
        alone.push_back(repairs_.allInFloatBut(entry->layers));
      }
      const std::vector<Score> floatScores = trials_.run({}, inFloat, result_.samples);
      const std::vector<Score> aloneScores = trials_.run(allInFloat, alone, result_.samples);
      result_.baselineDb = floatScores[0].worstDb();
      for (std::size_t index = 0; index < batch.size(); ++index) {
        batch[index]->inFloatDb = floatScores[index + 1].worstDb();
        batch[index]->aloneDb = aloneScores[index + 1].worstDb();
        batch[index]->extraBytes = repairs_.extraBytes(batch[index]->layers);
      }
      publish();
    }
  }

  void resume(const Sensitivity& known) {
    result_ = known;
    result_.plan.reset();
  }

  /// Noise from different layers adds up, so those that do most harm alone go first. Each step is run.
  void search(std::optional<double> targetDb) {
    const double usable = std::isfinite(result_.baselineDb) ? result_.baselineDb : 20;
    PrecisionPlan plan{.targetDb = targetDb.value_or(std::ceil(usable + kDefaultGainDb)),
                       .sqnrDb = result_.baselineDb};
    plan.curve.push_back({.bytes = bytesWith({}), .sqnrDb = result_.baselineDb});
    std::vector<SensitivityEntry> units = unitsByHarm();
    std::size_t taken = 0;
    const auto reached = [&] { return plan.sqnrDb >= plan.targetDb; };
    while (!reached() && taken < units.size()) {
      const std::size_t first = taken;
      std::vector<Repair> steps;
      for (std::size_t count = first + 1; count <= std::min(first + kBatch, units.size()); ++count)
        steps.push_back(repairs_.inFloat(layersOf(std::span(units).first(count))));
      progress_.begin(tr("Searching for layers to keep at higher precision"), result_.samples);
      const std::vector<Score> scores =
          trials_.run(repairs_.inFloat(layersOf(std::span(units).first(first))), steps, result_.samples);
      for (; !reached() && taken < first + steps.size(); ++taken) {
        plan.sqnrDb = scores[taken - first + 1].worstDb();
        plan.curve.push_back(
            {units[taken].name, bytesWith(layersOf(std::span(units).first(taken + 1))), plan.sqnrDb});
      }
    }
    units.resize(taken);
    plan.reached = reached();
    if (plan.reached && units.size() <= kMostLayersPruned) prune(units, plan);
    plan.layers = layersOf(units);
    plan.bytes = bytesWith(plan.layers);
    plan.overrides = repairs_.overridesFor(plan.layers);
    plan.sentence = sentenceOn(plan);
    result_.plan = std::move(plan);
  }

  SensitivityPtr snapshot() const { return std::make_shared<const Sensitivity>(result_); }

 private:
  void publish() const {
    if (onPartial_) onPartial_(snapshot());
  }

  std::int64_t bytesWith(const std::vector<int>& layers) const {
    return comparison_.models.quantized->file->fileBytes + repairs_.extraBytes(layers);
  }

  static std::vector<int> layersOf(std::span<const SensitivityEntry> units) {
    std::set<int> layers;
    for (const SensitivityEntry& unit : units) layers.insert(unit.layers.begin(), unit.layers.end());
    return {layers.begin(), layers.end()};
  }

  std::vector<SensitivityEntry> unitsByHarm() const {
    std::vector<SensitivityEntry> sorted = result_.layers;
    std::erase_if(sorted, [](const SensitivityEntry& entry) { return std::isnan(entry.aloneDb); });
    std::ranges::stable_sort(sorted, {}, &SensitivityEntry::aloneDb);
    std::vector<SensitivityEntry> units;
    std::set<int> covered;
    for (SensitivityEntry& entry : sorted) {
      if (covered.contains(entry.layers[0])) continue;
      entry.layers = repairs_.tiedTo(entry.layers[0]);
      covered.insert(entry.layers.begin(), entry.layers.end());
      units.push_back(std::move(entry));
    }
    return units;
  }

  /// Drops, one at a time, the layer whose absence costs least, for as long as the target holds.
  void prune(std::vector<SensitivityEntry>& units, PrecisionPlan& plan) {
    while (units.size() > 1) {
      std::vector<Repair> without;
      for (std::size_t index = 0; index < units.size(); ++index) {
        std::vector<SensitivityEntry> rest = units;
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(index));
        without.push_back(repairs_.inFloat(layersOf(rest)));
      }
      progress_.begin(tr("Checking that each layer is needed"), result_.samples);
      const std::vector<Score> scores =
          trials_.run(repairs_.inFloat(layersOf(units)), without, result_.samples);
      const auto best = std::ranges::max_element(scores.begin() + 1, scores.end(), {}, &Score::worstDb);
      const bool holds = best->worstDb() >= plan.targetDb;
      if (!holds) return;
      plan.sqnrDb = best->worstDb();
      units.erase(units.begin() + (best - scores.begin() - 1));
    }
  }

  std::string sentenceOn(const PrecisionPlan& plan) const {
    const std::string target = formatDecibels(plan.targetDb);
    if (!plan.reached)
      return tr("Even with every layer in float the output reaches only {}, short of {}.",
                formatDecibels(plan.sqnrDb), target);
    if (plan.layers.empty()) return tr("The model reaches {} as it is.", target);
    return tr(
        "Keeping {} of {} layers at higher precision lifts the output from {} to {}, and takes the file from "
        "{} to about {}.",
        plan.layers.size(), result_.layers.size(), formatDecibels(result_.baselineDb),
        formatDecibels(plan.sqnrDb), formatBytes(bytesWith({})), formatBytes(plan.bytes));
  }

  const Comparison& comparison_;
  Progress& progress_;
  const std::function<void(SensitivityPtr)>& onPartial_;
  FloatRepairs repairs_;
  Trials trials_;
  Sensitivity result_;
};

}  // namespace

SensitivityPtr analyseSensitivity(const Comparison& comparison, const Samples& samples,
                                  const SensitivityOptions& options, Progress& progress,
                                  const std::function<void(SensitivityPtr)>& onPartial) {
  const Progress::Scope scope(progress);
  progress.begin(tr("Matching layers"));
  const PreparedPair pair(comparison.models, samples, options.run, progress);
  requireSameLayers(pair, comparison);
  SensitivityRun run(pair, comparison, progress, onPartial);
  if (options.known) {
    run.resume(*options.known);
  } else {
    run.measure();
  }
  run.search(options.targetDb);
  return run.snapshot();
}

}  // namespace ql
