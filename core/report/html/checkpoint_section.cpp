#include "core/report/checkpoint_sections.h"
#include "core/report/html/section.h"

namespace ql {

void writeCheckpointSection(HtmlSection& section, const Report& report) {
  if (!report.checkpoint) return;
  const CheckpointCheck& check = *report.checkpoint;
  section.open("checkpoint", tr("Checkpoint"));
  section.notice(check.serious ? Severity::Error : Severity::Note, check.headline + ' ' + check.cause);
  if (!check.advice.empty()) section.paragraph(check.advice);
  if (!check.fix.empty()) section.code(check.fix);
  section.facts(
      {{tr("Wanted by"), fileNameOf(check.source)},
       {tr("Checkpoint"), fileNameOf(check.checkpoint)},
       {tr("Variables that load"), check.fromLog ? "" : tr("{} of {}", check.loaded, check.wanted)}});
  if (check.shareLoaded) section.paragraph(shareSentence(check));
  for (const std::string& note : check.notes) section.paragraph(note);
  if (!check.renames.empty()) section.heading(tr("Renames, from the model's names to the checkpoint's"));
  for (const Rename& rename : check.renames) section.paragraph(renameSentence(rename));
  if (check.problems.empty()) return;

  HtmlTable groups{
      .columns = {tr("Harm"), tr("Problem"), tr("Kind"), tr("Variables"), tr("Paired by renaming")}};
  for (const ProblemGroup& group : check.groups) {
    groups.rows.push_back({titleOf(group.harm), titleOf(group.problem), titleOf(group.kind),
                           HtmlCell::count(group.count), HtmlCell::count(group.recovered)});
  }
  section.heading(tr("By harm"));
  section.table(groups);
  HtmlTable variables{
      .columns = {tr("Variable"), tr("Harm"), tr("Problem"), tr("Shape"), tr("After renaming")},
      .mostRows = 1000};
  for (const VariableProblem& each : check.problems) {
    variables.rows.push_back({HtmlCell(each.name, titleOf(each.kind)), titleOf(each.harm),
                              titleOf(each.problem), each.shapeText(), HtmlCell(each.partner, each.partner)});
  }
  section.heading(tr("Variables"));
  section.table(variables);
}

}  // namespace ql
