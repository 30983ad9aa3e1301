#include "core/analysis/tuning/sensitivity.h"
#include "core/report/html/section.h"

namespace ql {

void writeSensitivitySection(HtmlSection& section, const Results& results) {
  if (!results.sensitivity) return;
  section.open("sensitivity", tr("Sensitivity"));
  if (const auto& plan = results.sensitivity->plan) {
    section.paragraph(plan->sentence);
    section.table(curveTable(results.sensitivity));
    if (!plan->layers.empty()) section.code(overridesJson(*plan));
  }
  section.titledTable(rankedSensitivityTable(results.sensitivity));
}

void writeWhatIfSection(HtmlSection& section, const Results& results) {
  if (!results.whatIf) return;
  section.open("what-if", tr("What if"));
  section.titledTable(whatIfTable(results.whatIf));
}

}  // namespace ql
