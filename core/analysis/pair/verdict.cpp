#include "core/analysis/pair/verdict.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/pair/prepared_pair.h"

namespace ql {
namespace {

bool hasKind(const Comparison& comparison, FindingKind kind) {
  return std::ranges::count(comparison.findings, kind, &Finding::kind) > 0;
}

bool hasSeverity(const Comparison& comparison, Severity severity) {
  return std::ranges::count(comparison.findings, severity, &Finding::severity) > 0;
}

/// Why the figures allow no verdict; empty if they do. Harm that was measured stands, whatever else was not.
std::string whyUnknown(const PreparedPair& pair, const Comparison& comparison) {
  if (hasKind(comparison, FindingKind::SameFile)) return tr("one file was given as both models");
  if (hasKind(comparison, FindingKind::DifferentNetworks)) return tr("the models are not the same network");
  const std::vector<TaskResult>& tasks = comparison.judgement.tasks;
  if (tasks.empty()) return tr("no output could be measured");
  if (comparison.inputsGenerated) return tr("the inputs were generated");
  const TaskResult& worst = tasks.front();
  if (worst.answers == Answers::Unknown)
    return worst.sentence.empty() ? tr("an output could not be measured") : worst.sentence;
  if (!worst.enough) return tr("there are too few samples");
  if (worst.answers != Answers::Kept) return {};
  if (!std::ranges::all_of(tasks, &TaskResult::enough)) return tr("there are too few samples");
  for (int index = 0; index < comparison.outputs.size(); ++index) {
    const OutputResult& output = comparison.outputs[index];
    const bool setAside = std::ranges::count(pair.judge().cacheOutputs(), index) > 0 ||
                          pair.judge().isJudgedAs(index, TaskKind::Boxes);
    if (output.error.outcome == Outcome::NotMeasured && !setAside)
      return tr("an output could not be measured");
    if (output.error.outcome == Outcome::NonFinite && !setAside) return tr("an output holds NaN or infinity");
  }
  if (hasKind(comparison, FindingKind::Invalid)) return tr("a runtime would refuse the file");
  return comparison.failures.empty() ? "" : tr("a step of the comparison failed");
}

std::string headlineOf(const PreparedPair& pair, const Comparison& comparison, Answers answers) {
  if (answers == Answers::Unknown)
    return tr("Whether the answers are kept is not known: {}.", whyUnknown(pair, comparison));
  const std::string& figures = comparison.judgement.tasks.front().sentence;
  if (answers == Answers::Lost) return tr("The answers are lost: {}.", figures);
  if (answers == Answers::Degraded) return tr("The answers are degraded: {}.", figures);
  return hasSeverity(comparison, Severity::Error)
             ? tr("The answers are kept on these samples, despite a fault: {}.", figures)
             : tr("The answers are kept: {}.", figures);
}

/// The worst task still decides.
std::optional<Answers> answersWithOneChanged(const std::vector<TaskResult>& tasks) {
  const std::optional<Answers> changed = tasks.front().withOneChanged;
  return changed && tasks.size() > 1 ? std::max(*changed, tasks[1].answers) : changed;
}

std::vector<std::string> detailsOf(const Comparison& comparison, Answers answers) {
  std::vector<std::string> details;
  if (const std::vector<TaskResult>& tasks = comparison.judgement.tasks; !tasks.empty()) {
    const TaskResult& task = tasks.front();
    const OpenModel& model = *comparison.models.reference;
    details.push_back(tr("“{}” is judged as {}, since {}.",
                         model.names.ofValue(model.graph().findValue(task.outputs.front())),
                         tr(nameOf(task.kind)), task.reason));
    if (answers == Answers::Unknown && task.answers != Answers::Unknown)
      details.push_back(tr("On these inputs, {}.", task.sentence));
    if (!std::isnan(task.figure("agreement_low")) && !comparison.inputsGenerated) {
      details.push_back(tr("On other samples like these, expect {:.0f}% to {:.0f}%.",
                           100 * task.figure("agreement_low"), 100 * task.figure("agreement_high")));
    }
    if (const auto other = answersWithOneChanged(tasks);
        answers != Answers::Unknown && other && other != answers) {
      details.push_back(
          tr("This is a close call: had one answer gone the other way, the verdict would be “{}”. More "
             "samples can settle it.",
             tr(nameOf(*other))));
    }
    if (task.figure("near_ties") > 0)
      details.push_back(tr("Near ties are set apart: {:.0f}.", task.figure("near_ties")));
  }
  details.insert(details.end(), comparison.setAside.begin(), comparison.setAside.end());
  for (const std::string& failure : comparison.failures) details.push_back(failure);
  return details;
}

}  // namespace

Answers answersOf(const PreparedPair& pair, const Comparison& comparison) {
  return whyUnknown(pair, comparison).empty() ? comparison.judgement.answers() : Answers::Unknown;
}

Verdict verdictOn(const PreparedPair& pair, const Comparison& comparison) {
  Verdict verdict{.answers = answersOf(pair, comparison)};
  if (verdict.answers == Answers::Kept && !hasSeverity(comparison, Severity::Warning) &&
      std::ranges::none_of(comparison.inputNotices, &InputNotice::warns))
    verdict.tone = Verdict::Tone::Sound;
  if (verdict.answers == Answers::Lost || hasSeverity(comparison, Severity::Error))
    verdict.tone = Verdict::Tone::Faulty;
  verdict.headline = headlineOf(pair, comparison, verdict.answers);
  verdict.detail = join(detailsOf(comparison, verdict.answers), " ");
  return verdict;
}

}  // namespace ql
