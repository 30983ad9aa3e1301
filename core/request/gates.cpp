#include "core/request/gates.h"

#include <algorithm>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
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
  return reasons;
}

Reasons againstStrict(const Results& results) {
  Reasons reasons;
  if (const Comparison* comparison = results.comparison.get()) {
    if (std::ranges::count(comparison->findings, Severity::Error, &Finding::severity) > 0)
      reasons.push_back(tr("there is an error finding"));
    if (!comparison->refusals.reference.empty() || !comparison->refusals.quantized.empty())
      reasons.push_back(tr("a node cannot run"));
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
  if (gates.minSqnrDb)
    add(fmt::format("--min-sqnr {}", *gates.minSqnrDb), belowSqnr(*results.comparison, *gates.minSqnrDb));
  if (gates.strict) add("--strict", againstStrict(results));
  if (!gates.failIfWorse.empty())
    add("--fail-if-worse", results.baseline->regressions(gates.failIfWorse == "layers"));
  return failures;
}

}  // namespace ql
