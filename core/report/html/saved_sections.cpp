#include "core/report/html/section.h"
#include "core/report/saved_report.h"

namespace ql {
namespace {

void addChangeCells(std::vector<HtmlCell>& row, const FigureChange& figure) {
  for (const auto* figures : {&figure.before, &figure.after})
    row.push_back(*figures ? HtmlCell::error(**figures) : HtmlCell::number(kUndefined, ""));
  row.push_back(HtmlCell::number(figure.gainDb(), gainText(figure)));
}

std::vector<HtmlCell> changeCells(const TensorChange& entry, const FigureChange& figure) {
  std::vector<HtmlCell> row{HtmlCell::link(entry.layer, entry.name, entry.reference),
                            tr(keyOf(figure.change))};
  addChangeCells(row, figure);
  return row;
}

}  // namespace

void writeReopenedSection(HtmlSection& section, const Report& report) {
  if (!report.reopened) return;
  section.open("saved", tr("Saved comparison"));
  section.paragraph(report.reopened->origin());
  for (const auto& [severity, text] : report.reopened->notices) section.notice(severity, text);
}

void writeBaselineSection(HtmlSection& section, const Report& report) {
  if (!report.baseline) return;
  const BaselineChanges& changes = *report.baseline;
  section.open("baseline", tr("Baseline"));
  section.heading(titleOf(changes));
  section.paragraph(changes.headline);
  for (const std::string& caution : changes.cautions) section.notice(Severity::Warning, caution);

  HtmlTable outputs{.columns = {tr("Output"), tr("Change"), tr("Before"), tr("Now"), tr("Gain")}};
  for (const TensorChange& output : changes.outputs)
    outputs.rows.push_back(changeCells(output, output.accumulated));
  section.table(outputs);

  HtmlTable layers{.columns = {tr("Layer"), tr("Change"), tr("Own, before"), tr("Own, now"), tr("Gain"),
                               tr("Accumulated, before"), tr("Accumulated, now"), tr("Gain")}};
  for (const TensorChange* layer : changes.changedLayers())
    addChangeCells(layers.rows.emplace_back(changeCells(*layer, layer->own)), layer->accumulated);
  if (!layers.rows.empty()) section.heading(tr("Layers whose own error changed"));
  section.table(layers);

  HtmlTable findings{.columns = {tr("Finding"), tr("Change"), tr("Severity"), tr("Kind")}};
  for (const auto& [change, finding, before] : changes.findings) {
    if (change == Trend::Same) continue;
    findings.rows.push_back({HtmlCell::link(finding.layer, finding.title), tr(keyOf(change)),
                             tr(nameOf(finding.severity)), finding.kind});
  }
  if (!findings.rows.empty()) section.heading(tr("Findings that changed"));
  section.table(findings);
}

}  // namespace ql
