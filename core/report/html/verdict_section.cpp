#include <algorithm>
#include <array>
#include <cmath>

#include "core/report/html/charts.h"
#include "core/report/html/section.h"
#include "core/report/html/template.h"

namespace ql {
namespace {

constexpr std::size_t kWorstLayers = 5;

std::string pictureOf(const Picture& picture) {
  if (picture.histogram.counts.empty())
    return markupOf(BarChart{picture.title, picture.bars, picture.band, picture.xLabel, picture.yLabel});
  return markupOf(HistogramChart{.title = picture.title,
                                 .histogram = &picture.histogram,
                                 .band = picture.band,
                                 .xLabel = tr("{} (counts on a log scale)", picture.xLabel)});
}

std::string markupOf(const Finding& finding) {
  return fillTemplate("finding.html", {{"severity", nameOf(finding.severity)},
                                       {"severityName", tr(nameOf(finding.severity))},
                                       {"kind", finding.kind},
                                       {"title", finding.title},
                                       {"evidence", finding.evidence},
                                       {"proof", finding.proof ? finding.proof->sentence : ""},
                                       {"adviceLabel", tr("What to change")},
                                       {"advice", finding.advice},
                                       {"layer", finding.layer == kNone ? "" : std::to_string(finding.layer)},
                                       {"layerLabel", tr("Show the layer")},
                                       {"picture", finding.picture ? pictureOf(*finding.picture) : ""}});
}

HtmlCell shareCell(double share) {
  return HtmlCell::number(share, std::isnan(share) ? "" : fmt::format("{:.1f}%", 100 * share));
}

HtmlTable outputsOf(const Comparison& comparison) {
  const auto any = [&](auto holds) { return std::ranges::any_of(comparison.outputs, holds); };
  const bool classifies = any([](const OutputResult& output) { return !std::isnan(output.top1Agreement); });
  const bool labelled =
      any([](const OutputResult& output) { return !std::isnan(output.accuracy.reference); });
  const bool remarks = any([](const OutputResult& output) { return !output.whyNotMeasured.empty(); });

  HtmlTable table{.columns = {tr("Output"), tr("SQNR"), tr("Cosine")}};
  if (classifies) table.columns.push_back(tr("Top-1 agreement"));
  if (labelled)
    table.columns.insert(table.columns.end(), {tr("Reference accuracy"), tr("Quantized accuracy")});
  if (remarks) table.columns.push_back(tr("Why not measured"));
  const OpenModel& reference = *comparison.models.reference;
  for (const OutputResult& output : comparison.outputs) {
    const ValueId value = output.values.reference;
    const double cosine = output.error.cosine;
    auto& row = table.rows.emplace_back();
    row = {HtmlCell::link(output.layer, reference.names.ofValue(value), reference.graph().values[value].name),
           HtmlCell::error(output.error),
           HtmlCell::number(cosine, std::isnan(cosine) ? "" : fmt::format("{:.5f}", cosine))};
    if (classifies) row.push_back(shareCell(output.top1Agreement));
    if (labelled)
      row.insert(row.end(), {shareCell(output.accuracy.reference), shareCell(output.accuracy.quantized)});
    if (remarks) row.emplace_back(output.whyNotMeasured);
  }
  return table;
}

}  // namespace

void writeVerdictSection(HtmlSection& section, const Report& report) {
  if (!report.comparison) {
    if (!report.model || report.model->findings.empty()) return;
    section.open("verdict", tr("Findings"));
    for (const Finding& finding : report.model->findings) section.markup(markupOf(finding));
    return;
  }
  const Comparison& comparison = *report.comparison;
  section.open("verdict", tr("Verdict"));
  constexpr std::array kTones{"sound", "warning", "error"};
  constexpr std::array kSigns{"✓", "!", "✕"};
  const auto tone = static_cast<int>(comparison.verdict.tone);
  section.markup(fillTemplate("verdict.html", {{"tone", kTones[tone]},
                                               {"sign", kSigns[tone]},
                                               {"headline", comparison.verdict.headline},
                                               {"detail", comparison.verdict.detail},
                                               {"inputs", tr("Inputs: {}", comparison.inputsDescription)}}));
  if (comparison.inputsGenerated) {
    section.notice(Severity::Warning, tr("These figures come from generated inputs. Compare again with real "
                                         "ones before you rely on them."));
  }
  for (const Finding& finding : comparison.findings) section.markup(markupOf(finding));

  section.heading(tr("Outputs"));
  section.table(outputsOf(comparison));

  HtmlTable worst{.columns = {tr("Layer"), tr("Operator"), tr("Own SQNR"), tr("Accumulated SQNR")}};
  for (const int index : worstLayers(comparison, kWorstLayers)) {
    const LayerResult& layer = comparison.layers[index];
    worst.rows.push_back(
        {HtmlCell::link(index, comparison.shortNameOf(layer), comparison.nameOf(layer, Side::Reference)),
         layer.op, HtmlCell::error(layer.own), HtmlCell::error(layer.accumulated)});
  }
  if (!worst.rows.empty()) section.heading(tr("Layers that add the most error"));
  section.table(worst);
}

}  // namespace ql
