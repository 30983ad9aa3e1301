#include "core/analysis/coverage/coverage.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/coverage/model_facts.h"
#include "core/analysis/coverage/verdicts.h"

namespace ql {
namespace {

void count(const ModelFacts& facts, TargetCoverage& result) {
  const Graph& graph = facts.model->graph();
  std::map<std::pair<std::string, std::string>, OperatorCoverage> operators;
  for (const NodeId id : graph.nodes.ids()) {
    const Support support = result.support[id];
    if (support == Support::NotCounted) continue;
    const Node& node = graph.nodes[id];
    OperatorCoverage& row =
        operators.try_emplace({node.op, node.domain}, OperatorCoverage{node.op, node.domain}).first->second;
    row.nodes.add(support);
    row.work += facts.work[id];
    result.nodes.add(support);
    result.work.add(support, facts.work[id]);
    result.verdict = std::max(result.verdict, support);
  }
  for (auto& [key, row] : operators) {
    const Support atBest = row.nodes.unknown > 0 ? Support::Unknown : Support::Supported;
    result.types.add(row.nodes.unsupported > 0 ? Support::Unsupported : atBest);
    result.operators.push_back(std::move(row));
  }
  std::ranges::stable_sort(result.operators, std::greater{}, [](const OperatorCoverage& row) {
    return std::tuple(row.nodes.unsupported, row.nodes.unknown, row.nodes.total());
  });
}

void putIntoWords(const ModelFacts& facts, TargetCoverage& result) {
  const Target& target = *result.target;
  const auto total = static_cast<std::int64_t>(result.nodes.total());
  if (result.verdict == Support::Supported) {
    result.headline = tr("{} supports every node.", target.title);
  } else if (result.verdict == Support::Unknown) {
    result.headline = tr("No node breaks a known rule of {}, but {} of {} cannot be checked.", target.title,
                         static_cast<std::int64_t>(result.nodes.unknown), total);
  } else {
    result.headline = tr("{} does not support {} of {} nodes.", target.title,
                         static_cast<std::int64_t>(result.nodes.unsupported), total);
  }
  if (result.verdict != Support::Unsupported) return;
  std::size_t fallingBack = 0;
  for (const Partition& partition : result.partitions)
    fallingBack += partition.onTarget ? 0 : partition.nodes.size();
  if (!facts.breaches.empty()) {
    result.detail = tr("The file breaks a rule of its format, so no target supports it.");
  } else if (target.ownExecutor) {
    result.detail = tr("The layers behind those nodes cannot be measured.");
  } else if (target.onMiss == Target::OnMiss::Refuse) {
    result.detail = tr("This target has no fallback, so a single one stops the model.");
  } else if (fallingBack == total) {
    result.detail = tr("The whole model falls back to the CPU.");
  } else if (fallingBack > result.nodes.unsupported && target.onMiss == Target::OnMiss::FallbackRest) {
    result.detail = tr("Only one partition is mapped, so {} nodes fall back to the CPU.", fallingBack);
  } else {
    result.detail =
        tr("Falling back to the CPU cuts the graph into {} partitions.", result.partitions.size());
  }
}

TargetCoverage checkAgainst(const ModelFacts& facts, const TargetPtr& target) {
  TargetCoverage result{.target = target};
  judgeNodes(facts, result);
  count(facts, result);
  cutIntoPartitions(*facts.model->plan, result);
  putIntoWords(facts, result);
  return result;
}

}  // namespace

const char* nameOf(Support support) {
  constexpr std::array kNames{trLater("not counted"), trLater("supported"), trLater("unknown"),
                              trLater("unsupported")};
  return kNames[static_cast<int>(support)];
}

void Tally::add(Support support, double amount) {
  if (support == Support::Supported) supported += amount;
  if (support == Support::Unknown) unknown += amount;
  if (support == Support::Unsupported) unsupported += amount;
}

std::string Tally::percent() const {
  if (total() == 0) return "–";
  return supported == total() ? "100%" : fmt::format("{:.1f}%", std::min(99.9, 100 * supported / total()));
}

std::vector<BlockerGroup> groupBlockers(const Coverage& coverage) {
  constexpr std::size_t kValues = 3;
  constexpr std::size_t kOps = 12;
  const auto note = [](std::vector<std::string>& list, const std::string& text, std::size_t most) {
    if (text.empty() || list.size() > most || std::ranges::find(list, text) != list.end()) return;
    list.push_back(list.size() < most ? text : "…");
  };
  std::vector<BlockerGroup> groups;
  std::map<std::tuple<Support, std::string_view, std::string_view>, std::size_t> positions;
  for (const auto& [node, support, rule, value, fix] : coverage.chosen().blockers) {
    const auto [entry, isNew] = positions.try_emplace({support, rule, fix}, groups.size());
    if (isNew) groups.push_back({support, rule, fix});
    BlockerGroup& group = groups[entry->second];
    if (group.nodes.empty() || group.nodes.back() != node) group.nodes.push_back(node);
    const std::string& op = coverage.model->graph().nodes[node].op;
    note(group.ops, op, kOps);
    if (value != op) note(group.values, value, kValues);
  }
  return groups;
}

std::string formatWork(double multiplyAccumulates) {
  constexpr std::array kUnits{"", " k", " M", " G", " T"};
  std::size_t unit = 0;
  for (; multiplyAccumulates >= 999.5 && unit + 1 < kUnits.size(); ++unit) multiplyAccumulates /= 1000;
  return fmt::format("{:.3g}{}", multiplyAccumulates, kUnits[unit]);
}

std::shared_ptr<const Coverage> checkCoverage(const ModelPtr& model, const TargetPtr& target,
                                              Progress& progress, const Coverage* earlier) {
  const Format format = model->file->format;
  std::vector<TargetPtr> targets = shippedTargets();
  std::erase_if(targets, [&](const TargetPtr& shipped) { return !shipped->formats.contains(format); });
  if (!target->formats.contains(format)) {
    std::vector<std::string> names;
    names.reserve(targets.size());
    for (const TargetPtr& fitting : targets) names.push_back(fitting->name);
    fail("{}: the target {} takes no {} models. These do: {}", fileNameOf(model->file->path), target->name,
         nameOf(format), join(names, ", "));
  }
  if (std::ranges::find(targets, target) == targets.end()) targets.push_back(target);

  auto coverage = std::make_shared<Coverage>(Coverage{.model = model});
  const bool known = earlier != nullptr && earlier->model == model;
  coverage->facts = known ? earlier->facts : std::make_shared<const ModelFacts>(model, progress);
  const ModelFacts& facts = *coverage->facts;
  const Progress::Scope scope(progress);
  progress.begin(tr("Checking targets"), std::ssize(targets));
  for (const TargetPtr& each : targets) {
    if (each == target) coverage->chosenIndex = static_cast<int>(coverage->matrix.size());
    coverage->matrix.push_back(checkAgainst(facts, each));
    progress.advance();
  }
  coverage->slowdowns = findSlowdowns(facts, *target);
  coverage->notes.push_back(tr("Constants are not counted as nodes."));
  if (coverage->model->file->branchesTaken > 0)
    coverage->notes.push_back(
        tr("Of an If, only the branch that the inputs take is judged here. Open the model alone to judge all "
           "of it."));
  if (!facts.freeInputAxes.empty())
    coverage->notes.push_back(tr("Free dimensions have the lengths of one generated sample."));
  if (!facts.workComplete)
    coverage->notes.push_back(
        tr("Some shapes are not known, so multiply-accumulates are missing from the count."));
  return coverage;
}

}  // namespace ql
