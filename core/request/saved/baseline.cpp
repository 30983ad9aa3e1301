#include "core/request/saved/baseline.h"

#include <algorithm>
#include <cmath>
#include <deque>

namespace ql {
namespace {

/// Above this lies the noise of float32, which differs from one processor to the next.
constexpr double kAsGoodAsExactDb = 100;

/// Positive for an improvement. What cannot be measured counts as no better than what is not finite.
double leadOf(const ErrorFigures& before, const ErrorFigures& after) {
  const auto level = [](const ErrorFigures& figures) {
    return std::isnan(figures.rank()) ? -HUGE_VAL : std::min(figures.rank(), kAsGoodAsExactDb);
  };
  return level(before) == level(after) ? 0 : level(after) - level(before);
}

FigureChange changeBetween(const ErrorFigures* before, const ErrorFigures* after, double toleranceDb) {
  if (before == nullptr) return {Trend::New, {}, *after};
  if (after == nullptr) return {Trend::Vanished, *before, {}};
  const double lead = leadOf(*before, *after);
  if (std::abs(lead) <= toleranceDb) return {Trend::Same, *before, *after};
  return {lead > 0 ? Trend::Better : Trend::Worse, *before, *after};
}

/// Calls `visit(before, after)` for each present item and then each vanished one, with null for a missing
/// partner. Items that share a key pair up in their order.
template <class Item, class KeyOf, class Visit>
void pairByKey(const Comparison& before, const Comparison& after, std::vector<Item> Comparison::* items,
               const KeyOf& keyOf, const Visit& visit) {
  std::map<std::string, std::deque<const Item*>> waiting;
  for (const Item& item : before.*items) waiting[keyOf(before, item)].push_back(&item);
  const auto take = [&](const std::string& key) -> const Item* {
    auto& queue = waiting[key];
    if (queue.empty()) return nullptr;
    const Item* first = queue.front();
    queue.pop_front();
    return first;
  };
  for (const Item& item : after.*items) visit(take(keyOf(after, item)), &item);
  for (const Item& item : before.*items) {
    const auto& queue = waiting[keyOf(before, item)];
    if (!queue.empty() && queue.front() == &item) visit(take(keyOf(before, item)), nullptr);
  }
}

TensorChange changeAt(const Comparison& comparison, ValueId reference) {
  const OpenModel& model = *comparison.models.reference;
  return {model.graph().values[reference].name, model.names.ofValue(reference)};
}

void addChanges(const Comparison& before, const Comparison& after, BaselineChanges& changes) {
  const auto tensorOf = [](const Comparison& comparison, const auto& item) {
    return comparison.models.reference->graph().values[item.values.reference].name;
  };
  const auto started = [&](const auto* old, const auto* now) {
    return now ? changeAt(after, now->values.reference) : changeAt(before, old->values.reference);
  };
  const auto between = [&](const auto* old, const auto* now, auto figures) {
    return changeBetween(old ? &(old->*figures) : nullptr, now ? &(now->*figures) : nullptr,
                         changes.toleranceDb);
  };
  pairByKey(before, after, &Comparison::outputs, tensorOf,
            [&](const OutputResult* old, const OutputResult* now) {
              TensorChange& output = changes.outputs.emplace_back(started(old, now));
              output.layer = now ? now->layer : kNone;
              output.accumulated = between(old, now, &OutputResult::error);
            });
  pairByKey(before, after, &Comparison::layers, tensorOf,
            [&](const LayerResult* old, const LayerResult* now) {
              TensorChange& layer = changes.layers.emplace_back(started(old, now));
              layer.layer = now ? static_cast<int>(now - after.layers.data()) : kNone;
              layer.accumulated = between(old, now, &LayerResult::accumulated);
              layer.own = between(old, now, &LayerResult::own);
            });
  const auto placeOf = [](const Comparison&, const Finding& finding) {
    return std::string(nameOf(finding.kind)) + '\n' + finding.reference;
  };
  pairByKey(before, after, &Comparison::findings, placeOf, [&](const Finding* old, const Finding* now) {
    FindingChange& entry = changes.findings.emplace_back(FindingChange{.finding = now ? *now : *old});
    if (old) entry.before = old->severity;
    if (!now) {
      entry.finding.layer = kNone;
      entry.finding.node = kNone;
    }
    if (!old || !now) {
      entry.change = now ? Trend::New : Trend::Vanished;
    } else if (old->severity != now->severity) {
      entry.change = now->severity < old->severity ? Trend::Worse : Trend::Better;
    }
  });
}

TaskChange changeBetween(const TaskResult& before, const TaskResult& after, double toleranceDb) {
  // Less is the noise of float32.
  constexpr double kLeastLoss = 1e-8;
  const double gain = 10 * std::log10(std::max(before.loss, kLeastLoss) / std::max(after.loss, kLeastLoss));
  TaskChange task{.before = before, .after = after, .gainDb = gain};
  if (std::abs(gain) > toleranceDb) task.change = gain > 0 ? Trend::Better : Trend::Worse;
  if (before.answers != after.answers)
    task.change = after.answers < before.answers ? Trend::Better : Trend::Worse;
  return task;
}

void addTaskChanges(const Judgement& before, const Judgement& after, BaselineChanges& changes) {
  for (const TaskResult& now : after.tasks) {
    const auto old = std::ranges::find_if(before.tasks, [&](const TaskResult& task) {
      return task.kind == now.kind && task.outputs.front() == now.outputs.front();
    });
    if (old != before.tasks.end()) changes.tasks.push_back(changeBetween(*old, now, changes.toleranceDb));
  }
}

bool sameContent(const SavedFile& first, const SavedFile& second) {
  if (first.path.empty() || second.path.empty()) return first.path == second.path;
  const auto same = [](const auto& one, const auto& other) {
    return !one.content.sha256.empty() && one.content == other.content;
  };
  return same(first, second) && std::ranges::equal(first.external, second.external, same);
}

std::vector<std::string> cautionsOn(const SavedComparison& before, const SavedComparison& after) {
  const Comparison& old = *before.results.comparison;
  const Comparison& now = *after.results.comparison;
  const auto sameModel = [&](Side side) {
    return sameContent(before.models[side], after.models[side]) &&
           sameContent(before.variables[side], after.variables[side]);
  };
  const InputOptions& oldInputs = before.request.inputs;
  const InputOptions& newInputs = after.request.inputs;
  std::vector<std::string> cautions;
  if (!sameContent(before.inputs, after.inputs)) {
    cautions.push_back(
        tr("The inputs are not those of the baseline, which had {}. Figures change with the inputs.",
           old.inputsDescription));
  } else if (!std::ranges::equal(old.samples, now.samples, {}, &SampleResult::name, &SampleResult::name)) {
    cautions.push_back(
        tr("The baseline had other samples: {}. Figures change with the inputs.", old.inputsDescription));
  } else if (oldInputs.images != newInputs.images || oldInputs.sounds != newInputs.sounds ||
             oldInputs.dimensions != newInputs.dimensions) {
    cautions.push_back(
        tr("The inputs are prepared otherwise than in the baseline. Figures change with the inputs."));
  } else if (now.inputsGenerated && !sameModel(Side::Quantized)) {
    cautions.push_back(
        tr("Generated inputs follow the quantized model's input range, so they may differ from "
           "the baseline's. Give real ones."));
  }
  if (!sameModel(Side::Reference)) cautions.push_back(tr("The reference is not that of the baseline."));
  return cautions;
}

}  // namespace

const char* keyOf(Trend change) {
  constexpr std::array kKeys{trLater("worse"), trLater("better"), trLater("new"), trLater("vanished"),
                             trLater("same")};
  return kKeys.at(static_cast<std::size_t>(change));
}

double FigureChange::gainDb() const {
  const double gain = before && after ? after->rank() - before->rank() : kUndefined;
  return std::isfinite(gain) ? gain : kUndefined;
}

std::string BaselineChanges::title() const {
  return tr("Against {}, saved on {}", fileNameOf(baseline), time);
}

std::int64_t BaselineChanges::countLayers(Trend change) const {
  return std::ranges::count(layers, change, [](const TensorChange& layer) { return layer.own.change; });
}

std::vector<const TensorChange*> BaselineChanges::changedLayers() const {
  std::vector<const TensorChange*> changed;
  for (const TensorChange& layer : layers) {
    if (layer.own.change != Trend::Same) changed.push_back(&layer);
  }
  std::ranges::stable_sort(changed, {}, [](const TensorChange* layer) {
    const FigureChange& own = layer->own;
    return std::pair(own.change, own.before && own.after ? -std::abs(leadOf(*own.before, *own.after)) : 0);
  });
  return changed;
}

std::vector<std::string> BaselineChanges::regressions(bool withLayers) const {
  std::vector<std::string> found;
  for (const TaskChange& task : tasks) {
    if (task.change != Trend::Worse) continue;
    found.push_back(tr("for output '{}', {}; before, {}", task.after.outputs.front(), task.after.sentence,
                       task.before.sentence));
  }
  for (const TensorChange& output : outputs) {
    const auto& [change, before, after] = output.accumulated;
    if (change == Trend::Vanished) found.push_back(tr("output '{}' has vanished", output.reference));
    if (change == Trend::Worse)
      found.push_back(tr("output '{}' went from {} to {}", output.reference, before->text(), after->text()));
  }
  for (const auto& [change, finding, before] : findings) {
    if (finding.severity == Severity::Error && (change == Trend::New || change == Trend::Worse))
      found.push_back(tr("there is a new error: {}", finding.title));
  }
  for (const TensorChange* layer : changedLayers()) {
    if (!withLayers || layer->own.change != Trend::Worse) break;
    found.push_back(tr("the own SQNR of layer '{}' went from {} to {}", layer->reference,
                       layer->own.before->text(), layer->own.after->text()));
  }
  return found;
}

std::shared_ptr<const BaselineChanges> compareWithBaseline(const SavedComparison& present,
                                                           const SavedComparison& baseline,
                                                           const Path& baselinePath, double toleranceDb) {
  BaselineChanges changes{.baseline = baselinePath,
                          .time = baseline.timeText(),
                          .toleranceDb = toleranceDb,
                          .cautions = cautionsOn(baseline, present)};
  addChanges(*baseline.results.comparison, *present.results.comparison, changes);
  changes.headline = tr("Layers, by own error: {} worse, {} better, {} within {} dB, {} new, {} vanished.",
                        changes.countLayers(Trend::Worse), changes.countLayers(Trend::Better),
                        changes.countLayers(Trend::Same), toleranceDb, changes.countLayers(Trend::New),
                        changes.countLayers(Trend::Vanished));
  const Judgement& judged = present.results.comparison->judgement;
  addTaskChanges(baseline.results.comparison->judgement, judged, changes);
  if (changes.tasks.size() < judged.tasks.size())
    changes.headline += ' ' + tr("The baseline has no figures for the task, so only SQNR is compared.");
  return std::make_shared<const BaselineChanges>(std::move(changes));
}

}  // namespace ql
