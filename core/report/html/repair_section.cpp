#include "core/repair/repair.h"
#include "core/report/html/section.h"

namespace ql {

void writeRepairSection(HtmlSection& section, const Results& results) {
  if (!results.repair) return;
  const repair::Outcome& outcome = *results.repair;
  section.open("repair", tr("Repair"));
  section.paragraph(outcome.headline);
  for (const std::string& bound : outcome.brokenBounds)
    section.notice(Severity::Error, tr("A bound is not met: {}", bound));
  for (const std::string& note : outcome.notes) section.notice(Severity::Note, note);
  section.titledTable(beforeAndAfterTable(results.repair));
  section.titledTable(fixTable(results.repair));
  section.heading(tr("Before"));
  addVerdictAndFindings(section, *outcome.before, false);
  if (outcome.foundNothing()) return;
  section.heading(tr("After"));
  addVerdictAndFindings(section, *outcome.after, false);
}

}  // namespace ql
