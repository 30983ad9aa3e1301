
#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/report/html/section.h"
#include "core/report/tables/language_tables.h"
#include "core/request/saved/reopen.h"

namespace ql {

void writeReproduceSection(HtmlSection& section, const Results& results) {
  section.open("reproduce", tr("Reproduce"));
  if (!results.command.empty()) section.code(results.command);
  const std::string release =
      results.reopened ? results.reopened->saved.release : std::string(productVersion());
  HtmlFacts facts{{tr("Version"), fmt::format("QuantLens {}", release)}};
  if (results.comparison) {
    facts.emplace_back(tr("Inputs"), results.comparison->inputsDescription);
    facts.emplace_back(tr("Samples"), std::to_string(results.comparison->samples.size()));
  }
  if (results.checkpoint && !results.checkpoint->checkpoint.empty())
    facts.emplace_back(tr("Checkpoint"), fileNameOf(results.checkpoint->checkpoint));
  section.facts(facts);
  section.table(fileTable(results));
  const bool showsSamples = results.comparison && !results.request.hidesSamples &&
                            (!results.comparison->portraits.empty() || textScoresOf(*results.comparison));
  section.paragraph(showsSamples ? tr("This page holds no weights, but it shows some of the inputs.")
                                 : tr("This page holds statistics only: no weights and no input data."));
}

}  // namespace ql
