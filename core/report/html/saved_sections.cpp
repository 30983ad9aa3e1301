#include "core/report/html/section.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"

namespace ql {

void writeReopenedSection(HtmlSection& section, const Results& results) {
  if (!results.reopened) return;
  section.open("saved", tr("Saved comparison"));
  section.paragraph(results.reopened->origin());
  for (const auto& [severity, text] : results.reopened->notices) section.notice(severity, text);
}

void writeBaselineSection(HtmlSection& section, const Results& results) {
  if (!results.baseline) return;
  const BaselineChanges& changes = *results.baseline;
  section.open("baseline", tr("Baseline"));
  section.heading(changes.title());
  section.paragraph(changes.headline);
  for (const std::string& caution : changes.cautions) section.notice(Severity::Warning, caution);

  for (const Table& table : baselineSummary(results.baseline)) section.titledTable(table);
}

}  // namespace ql
