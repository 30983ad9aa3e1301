#include "core/report/html/section.h"
#include "core/report/sensitivity_report.h"

namespace ql {
namespace {

HtmlCell decibelCell(double sqnrDb) { return HtmlCell::number(sqnrDb, formatDecibels(sqnrDb)); }
HtmlCell bytesCell(std::int64_t bytes) {
  return HtmlCell::number(static_cast<double>(bytes), formatBytes(bytes));
}

HtmlTable tableOf(const std::string& subject, const std::vector<SensitivityEntry>& entries) {
  HtmlTable table{
      .columns = {subject, tr("only this quantized"), tr("only this in float"), tr("Size added in float")}};
  for (const SensitivityEntry& entry : entries) {
    table.rows.push_back({HtmlCell::link(entry.layers.size() == 1 ? entry.layers[0] : kNone, entry.name),
                          decibelCell(entry.aloneDb), decibelCell(entry.inFloatDb),
                          bytesCell(entry.extraBytes)});
  }
  return table;
}

}  // namespace

void writeSensitivitySection(HtmlSection& section, const Report& report) {
  if (!report.sensitivity) return;
  const Sensitivity& sensitivity = *report.sensitivity;
  section.open("sensitivity", tr("Sensitivity"));
  if (const auto& plan = sensitivity.plan) {
    section.paragraph(plan->sentence);
    HtmlTable curve{.columns = {tr("Also in float"), tr("Size"), tr("SQNR")}};
    for (const auto& [name, bytes, sqnrDb] : plan->curve)
      curve.rows.push_back({name.empty() ? tr("nothing") : name, bytesCell(bytes), decibelCell(sqnrDb)});
    section.table(curve);
    if (!plan->layers.empty()) section.code(overridesJson(*plan));
  }
  section.heading(tr("The output's SQNR by layer, on {} samples", sensitivity.samples));
  section.table(tableOf(tr("Layer"), sensitivity.layers));
  section.table(tableOf(tr("Group"), sensitivity.groups));
}

}  // namespace ql
