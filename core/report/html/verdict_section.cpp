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
    return markupOf(BarChart{.title = picture.title,
                             .bars = picture.bars,
                             .band = picture.band,
                             .xLabel = picture.xLabel,
                             .yLabel = picture.yLabel,
                             .bandLabel = picture.bandLabel,
                             .logarithmic = picture.logarithmic});
  return markupOf(HistogramChart{.title = picture.title,
                                 .histogram = &picture.histogram,
                                 .band = picture.band,
                                 .xLabel = tr("{} (counts on a log scale)", picture.xLabel)});
}

std::string markupOf(const Finding& finding) {
  return fillTemplate("finding.html", {{"severity", nameOf(finding.severity)},
                                       {"severityName", tr(nameOf(finding.severity))},
                                       {"kind", nameOf(finding.kind)},
                                       {"title", finding.title},
                                       {"evidence", finding.evidence},
                                       {"proof", finding.proof ? finding.proof->sentence : ""},
                                       {"adviceLabel", tr("What to change")},
                                       {"advice", finding.advice},
                                       {"layer", finding.layer == kNone ? "" : std::to_string(finding.layer)},
                                       {"layerLabel", tr("Show the layer")},
                                       {"picture", finding.picture ? pictureOf(*finding.picture) : ""}});
}

}  // namespace

void addVerdictAndFindings(HtmlSection& section, const Comparison& comparison, bool withLinks) {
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
  for (const auto& [text, warns] : comparison.inputNotices)
    section.notice(warns ? Severity::Warning : Severity::Note, text);
  for (Finding finding : comparison.findings) {
    if (!withLinks) finding.layer = kNone;
    section.markup(markupOf(finding));
  }
}

void writeVerdictSection(HtmlSection& section, const Results& results) {
  if (!results.comparison) {
    if (!results.model || results.model->findings.empty()) return;
    section.open("verdict", tr("Findings"));
    for (const Finding& finding : results.model->findings) section.markup(markupOf(finding));
    return;
  }
  const Comparison& comparison = *results.comparison;
  section.open("verdict", tr("Verdict"));
  if (const auto notes = results.notes(); !notes.empty()) section.notice(Severity::Note, join(notes, " "));
  addVerdictAndFindings(section, comparison, true);

  if (settingsMatter(comparison)) section.titledTable(settingTable(results.comparison));
  section.titledTable(taskTable(results.comparison));
  section.titledTable(outputTable(results.comparison));
  section.titledTable(worstLayerTable(results.comparison, kWorstLayers), {.detail = Detail::Brief});
}

}  // namespace ql
