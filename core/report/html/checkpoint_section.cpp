#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/report/html/section.h"

namespace ql {

void writeCheckpointSection(HtmlSection& section, const Results& results) {
  if (!results.checkpoint) return;
  const CheckpointCheck& check = *results.checkpoint;
  section.open("checkpoint", tr("Checkpoint"));
  section.notice(check.serious ? Severity::Error : Severity::Note, check.headline + ' ' + check.cause);
  if (!check.advice.empty()) section.paragraph(check.advice);
  if (!check.fix.empty()) section.code(check.fix);
  section.facts(
      {{tr("Wanted by"), fileNameOf(check.source)},
       {tr("Checkpoint"), fileNameOf(check.checkpoint)},
       {tr("Variables that load"), check.fromLog ? "" : tr("{} of {}", check.loaded, check.wanted)}});
  if (check.shareLoaded) section.paragraph(check.shareSentence());
  for (const std::string& note : check.notes) section.paragraph(note);
  section.titledTable(renameTable(results.checkpoint));
  section.titledTable(variableGroupTable(results.checkpoint));
  section.titledTable(variableTable(results.checkpoint), {.mostRows = 1000});
}

}  // namespace ql
