#include "core/request/gates.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/repair/repair.h"
#include "core/request/saved/baseline.h"

namespace ql {
namespace {

using Reasons = std::vector<std::string>;

Reasons belowSqnr(const Comparison& comparison, double leastDb) {
  Reasons reasons;
  for (const OutputResult& output : comparison.outputs) {
    if (output.error.rank() >= leastDb) continue;
    reasons.push_back(tr("output '{}' is {}", comparison.nameOf(output), output.error.text()));
  }
  if (!comparison.device || comparison.isOfDump()) return reasons;
  if (!comparison.device->failure.empty()) reasons.push_back(comparison.device->failure);
  for (const DeviceOutput& output : comparison.device->outputs) {
    if (output.error.rank() >= leastDb) continue;
    reasons.push_back(tr("on the device, output '{}' is {}", output.reference, output.error.text()));
  }
  return reasons;
}

/// No gate passes on what was not measured.
Reasons againstTasks(const Comparison& comparison, const char* missing,
                     const std::function<double(const TaskResult&)>& figureOf,
                     double DeviceResult::* onDevice, const std::function<bool(double)>& holds) {
  Reasons reasons;
  bool measured = false;
  for (const TaskResult& task : comparison.judgement.tasks) {
    const double figure = figureOf(task);
    measured = measured || !std::isnan(figure);
    if (!std::isnan(figure) && !holds(figure))
      reasons.push_back(tr("it is {:.4g} for output '{}'", figure, task.outputs.front()));
  }
  if (!measured) reasons.push_back(tr(missing));
  if (const auto& device = comparison.device; measured && device && !device->standsAlone) {
    const double figure = (*device).*onDevice;
    if (std::isnan(figure)) reasons.push_back(tr("it could not be measured on the device"));
    if (!std::isnan(figure) && !holds(figure)) reasons.push_back(tr("it is {:.4g} on the device", figure));
  }
  if (reasons.empty() && comparison.verdict.answers == Answers::Unknown)
    reasons.push_back(comparison.verdict.headline);
  return reasons;
}

Reasons againstStrict(const Results& results) {
  Reasons reasons;
  if (const Comparison* comparison = results.comparison.get()) {
    if (std::ranges::count(comparison->findings, Severity::Error, &Finding::severity) > 0)
      reasons.push_back(tr("there is an error finding"));
    if (!comparison->refusals.reference.empty() || !comparison->refusals.quantized.empty())
      reasons.push_back(tr("a node cannot run"));
    std::ranges::copy(comparison->failures, std::back_inserter(reasons));
  }
  if (results.checkpoint && results.checkpoint->serious)
    reasons.push_back(tr("a serious variable does not load"));
  if (results.coverage && results.coverage->chosen().verdict == Support::Unsupported)
    reasons.push_back(results.coverage->chosen().headline);
  return reasons;
}

}  // namespace

std::vector<std::string> failedGates(const Results& results) {
  const Gates& gates = results.request.gates;
  std::vector<std::string> failures;
  const auto add = [&](const std::string& gate, const Reasons& reasons) {
    for (const std::string& reason : reasons) failures.push_back(tr("{} fails: {}", gate, reason));
  };
  const Comparison* judged = (results.repair ? results.repair->after : results.comparison).get();
  if (results.repair) add(tr("The repair"), results.repair->brokenBounds);
  if (gates.minSqnrDb)
    add(fmt::format("--min-sqnr {}", *gates.minSqnrDb), belowSqnr(*judged, *gates.minSqnrDb));
  if (gates.minAgreement) {
    add(fmt::format("--min-agreement {}", *gates.minAgreement),
        againstTasks(*judged, trLater("no agreement could be measured"), &TaskResult::agreement,
                     &DeviceResult::agreement, [&](double share) { return share >= *gates.minAgreement; }));
  }
  if (gates.maxKl) {
    add(fmt::format("--max-kl {}", *gates.maxKl),
        againstTasks(
            *judged, trLater("no output is judged as classes or tokens, so there is no KL divergence"),
            [](const TaskResult& task) { return task.figure("kl"); }, &DeviceResult::kl,
            [&](double kl) { return kl <= *gates.maxKl; }));
  }
  if (gates.strict) add("--strict", againstStrict(results));
  if (!gates.failIfWorse.empty())
    add("--fail-if-worse", results.baseline->regressions(gates.failIfWorse == "layers"));
  return failures;
}

}  // namespace ql
