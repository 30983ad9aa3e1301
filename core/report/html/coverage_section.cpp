#include "core/analysis/coverage/coverage.h"
#include "core/report/html/section.h"

namespace ql {

void writeCoverageSection(HtmlSection& section, const Results& results) {
  if (!results.coverage) return;
  const Coverage& coverage = *results.coverage;
  const TargetCoverage& result = coverage.chosen();

  section.open("coverage", tr("Coverage"));
  const Severity atBest = result.verdict == Support::Unknown ? Severity::Warning : Severity::Note;
  section.notice(result.verdict == Support::Unsupported ? Severity::Error : atBest,
                 result.headline + ' ' + result.detail);
  section.facts(
      {{tr("Operator types"), result.types.percent()},
       {tr("Nodes"), result.nodes.percent()},
       {tr("Multiply-accumulates"), tr("{} of {}", result.work.percent(), formatWork(result.work.total()))},
       {tr("Version"), result.target->provenance()},
       {tr("Source"), result.target->source}});
  section.paragraph(join(coverage.notes, " "));

  const HtmlTableOptions full{.detail = Detail::Full};
  section.titledTable(blockerTable(results.coverage), full);
  section.titledTable(coveredOperatorTable(results.coverage));
  if (result.partitions.size() > 1) section.titledTable(partitionTable(results.coverage));
  section.titledTable(targetTable(results.coverage), full);
  section.titledTable(slowdownTable(results.coverage), full);
}

}  // namespace ql
