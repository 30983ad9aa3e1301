// bad-sample: some samples could not be used.

#include <ranges>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {

void examineSamples(Examination& examination) {
  constexpr std::size_t kMostNamed = 5;
  const auto& leftOut = examination.pair.leftOut();
  const std::vector<LeftOutFile> unread = examination.pair.samples().leftOut();
  if (leftOut.empty() && unread.empty()) return;
  std::vector<std::string> reasons;
  for (const auto& [sample, why] : leftOut | std::views::take(kMostNamed))
    reasons.push_back(tr("Sample {}: {}.", examination.pair.samples().nameOf(sample), why));
  for (const LeftOutFile& file : unread | std::views::take(kMostNamed - reasons.size()))
    reasons.push_back(tr("Sample {}: {}.", file.name, file.cause));
  examination.remarks.push_back(
      {.kind = FindingKind::BadSample,
       .severity = Severity::Warning,
       .title = tr("Samples were left out: {} of {}.", leftOut.size() + unread.size(),
                   examination.pair.samples().size() + std::ssize(unread)),
       .evidence = join(reasons, " "),
       .advice = tr("No figure includes them. If the calibration data has the same flaw, clean it and "
                    "quantize again.")});
}

}  // namespace ql
