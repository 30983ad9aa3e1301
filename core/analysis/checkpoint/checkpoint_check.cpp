#include "core/analysis/checkpoint/checkpoint_check.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/analysis/checkpoint/explain.h"
#include "core/analysis/checkpoint/freeze.h"
#include "core/analysis/checkpoint/quantized_forms.h"
#include "core/analysis/checkpoint/renames.h"
#include "core/analysis/checkpoint/variable_kinds.h"
#include "core/base/error.h"

namespace ql {
namespace {

/// Adds what is missing, mismatched and unused.
void findProblems(const Demand& demand, const Checkpoint& checkpoint, CheckpointCheck& check) {
  const std::vector<Variable>& stored = checkpoint.variables;
  const bool restoredByTensorFlow =
      !demand.graphVariables.empty() && checkpoint.format == CheckpointFormat::TensorFlow;
  std::unordered_map<std::string_view, std::size_t> byName;
  for (std::size_t index = 0; index < stored.size(); ++index) byName.emplace(stored[index].name, index);
  // A saver of TensorFlow 1 finds a variable in an object-keyed checkpoint by its old name.
  for (std::size_t index = 0; index < stored.size() && demand.byAlias; ++index) {
    if (!stored[index].alias.empty()) byName.emplace(stored[index].alias, index);
  }
  std::vector<bool> used(stored.size());
  for (const Variable& wanted : demand.variables) {
    VariableProblem problem{.name = wanted.name,
                            .tensor = demand.inGraph ? wanted.alias : "",
                            .kind = kindOf(wanted),
                            .wantedShape = wanted.shape,
                            .wantedType = wanted.type};
    if (const auto found = byName.find(wanted.name); found != byName.end()) {
      used[found->second] = true;
      problem.storedShape = stored[found->second].shape;
      problem.storedType = stored[found->second].type;
      problem.otherType = typesClash(wanted, stored[found->second], restoredByTensorFlow);
      const bool comparable = problem.wantedShape && problem.storedShape;
      const bool shapesFit = comparable ? problem.wantedShape == problem.storedShape
                                        : !demand.saidToMismatch.contains(wanted.name);
      if (shapesFit && !problem.otherType) {
        ++check.loaded;
        continue;
      }
      problem.problem = Problem::Mismatched;
    }
    check.problems.push_back(std::move(problem));
  }
  for (std::size_t index = 0; index < stored.size(); ++index) {
    if (used[index]) continue;
    check.problems.push_back({.name = stored[index].name,
                              .problem = Problem::Unused,
                              .kind = kindOf({.name = stored[index].name}),
                              .storedShape = stored[index].shape,
                              .storedType = stored[index].type});
  }
}

void judgeHarm(const Demand& demand, std::vector<VariableProblem>& problems) {
  const bool holdsOtherRanges = std::ranges::any_of(problems, [](const VariableProblem& each) {
    return each.problem == Problem::Unused && each.kind == VariableKind::Range;
  });
  for (VariableProblem& each : problems) {
    if (each.kind > VariableKind::Range) {
      each.harm = Harm::Harmless;
    } else if (each.problem == Problem::Unused) {
      each.harm = Harm::Normal;
    } else if (each.kind == VariableKind::Range && each.problem == Problem::Missing) {
      each.harm = demand.evaluates || holdsOtherRanges ? Harm::Serious : Harm::Normal;
    }
  }
  std::ranges::stable_sort(problems, {}, [](const VariableProblem& each) {
    return std::tuple(each.harm, each.problem, each.kind);
  });
}

std::vector<ProblemGroup> groupsOf(const std::vector<VariableProblem>& problems) {
  std::vector<ProblemGroup> groups;
  for (const VariableProblem& each : problems) {
    if (groups.empty() || groups.back().problem != each.problem || groups.back().kind != each.kind)
      groups.push_back({each.problem, each.kind, each.harm});
    ++groups.back().count;
    groups.back().recovered += each.partner.empty() ? 0 : 1;
  }
  return groups;
}

void countParameters(const Demand& demand, CheckpointCheck& check) {
  double total = 0;
  for (const Variable& wanted : demand.variables) {
    if (!isParameter(kindOf(wanted))) continue;
    // A partitioned variable of a bare GraphDef has no known shape, and may be most of the model.
    if (!wanted.shape) return;
    total += static_cast<double>(elementCount(*wanted.shape));
  }
  if (total == 0 || demand.log) return;
  double lost = 0;
  double recovered = 0;
  for (const VariableProblem& each : check.problems) {
    if (each.problem == Problem::Unused || !isParameter(each.kind)) continue;
    const auto count = static_cast<double>(elementCount(*each.wantedShape));
    lost += count;
    recovered += each.partner.empty() ? 0 : count;
  }
  check.shareLoaded = (total - lost) / total;
  check.shareLoadedAfterRenames = (total - lost + recovered) / total;
}

}  // namespace

const char* keyOf(Problem problem) {
  return std::array{"missing", "mismatched", "unused"}.at(static_cast<int>(problem));
}

const char* keyOf(Harm harm) {
  return std::array{"serious", "normal", "harmless"}.at(static_cast<int>(harm));
}

const char* keyOf(VariableKind kind) {
  return std::array{"weight", "statistic", "range", "range-state", "optimizer", "counter"}.at(
      static_cast<int>(kind));
}

std::string titleOf(Problem problem) {
  return tr(std::array{trLater("Missing"), trLater("Other shape or type"), trLater("Unused")}.at(
      static_cast<int>(problem)));
}

std::string titleOf(Harm harm) {
  return tr(
      std::array{trLater("Serious"), trLater("Normal"), trLater("Harmless")}.at(static_cast<int>(harm)));
}

std::string titleOf(VariableKind kind) {
  constexpr std::array kTitles{trLater("Weights"),          trLater("Batch-norm statistics"),
                               trLater("Quantizer ranges"), trLater("Range averages"),
                               trLater("Optimizer slots"),  trLater("Counters")};
  return tr(kTitles.at(static_cast<int>(kind)));
}

std::string VariableProblem::shapeText() const {
  if (otherType) return tr("{}, but the checkpoint has {}", wantedType, storedType);
  if (problem == Problem::Mismatched && wantedShape && storedShape)
    return tr("{}, but the checkpoint has {}", formatShape(*wantedShape), formatShape(*storedShape));
  const std::optional<Shape>& known = wantedShape ? wantedShape : storedShape;
  return known ? formatShape(*known) : "";
}

std::string Rename::text() const {
  if (inside)
    return to.empty() ? tr("Remove “{}” inside the names", from)
                      : tr("Replace “{}” with “{}” inside the names", from, to);
  if (from.empty()) return tr("Add “{}” in front", to);
  return to.empty() ? tr("Remove the leading “{}”", from)
                    : tr("Replace the leading “{}” with “{}”", from, to);
}

std::string formatShareLoaded(double share) {
  if (share == 0 || share == 1) return fmt::format("{}%", static_cast<int>(100 * share));
  return fmt::format("{:.1f}%", std::clamp(100 * share, 0.1, 99.9));
}

std::string CheckpointCheck::shareSentence() const {
  if (!shareLoaded) return {};
  const std::string now = formatShareLoaded(*shareLoaded);
  if (renames.empty()) return tr("Parameters that load: {}.", now);
  return tr("Parameters that load: {}, or {} after renaming.", now,
            formatShareLoaded(*shareLoadedAfterRenames));
}

std::string Rename::sentence() const {
  std::string words = shapesChecked ? tr("{}: recovers {}, with the right shapes.", text(), total())
                                    : tr("{}: recovers {}, by name alone.", text(), total());
  if (recoversMidName > 0)
    words +=
        ' ' + tr("{} of them repeat the scope mid-name, and need the change there too.", recoversMidName);
  return words;
}

CheckpointCheck checkCheckpoint(const Path& source, const Path& checkpoint) {
  const Demand demand = readDemand(source);
  CheckpointCheck check{.source = source,
                        .files = demand.files,
                        .fromLog = demand.log.has_value(),
                        .wanted = std::ssize(demand.variables)};
  const Path given = checkpoint.empty() ? demand.ownCheckpoint : checkpoint;
  require(!given.empty() || demand.log, "{}: this is no training log, so a checkpoint is needed too", source);
  Checkpoint stored{.variables = demand.storedByLog};
  if (!given.empty()) {
    stored = readCheckpoint(given);
    check.section = narrowToSection(stored, demand.variables);
    check.checkpoint = stored.path;
    check.checkpointFormat = nameOf(stored.format);
    check.files.insert(check.files.end(), stored.files.begin(), stored.files.end());
  }
  findProblems(demand, stored, check);
  judgeHarm(demand, check.problems);
  check.renames = inferRenames(check.problems, demand.log && !given.empty() ? &demand.storedByLog : nullptr);
  check.groups = groupsOf(check.problems);
  countParameters(demand, check);
  if (!given.empty() && stored.format == CheckpointFormat::TensorFlow && stored.damagedFiles.empty())
    check.initialRanges =
        inContext(given, [&] { return findInitialRanges(demand.graphVariables, stored.path); });
  explain(demand, stored, check);
  return check;
}

}  // namespace ql
