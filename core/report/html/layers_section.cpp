#include <cmath>

#include "core/report/html/charts.h"
#include "core/report/html/section.h"
#include "core/report/html/template.h"

namespace ql {
namespace {

constexpr std::size_t kLargestShares = 12;

std::string errorsId(int layer) { return fmt::format("e{}", layer); }

/// What the table's row leaves out.
HtmlFacts factsOf(const Comparison& comparison, const std::vector<Column>& columns, int index) {
  const LayerResult& layer = comparison.layers[index];
  const Quantizer* quantizer = comparison.quantizerAt(layer.quantizer);
  HtmlFacts facts{{tr("Reference"), comparison.nameOf(layer, Side::Reference)},
                  {tr("Quantized"), comparison.nameOf(layer, Side::Quantized)},
                  {tr("Quantizer"), quantizer != nullptr ? quantizer->formula() : ""}};
  for (const Column& column : columns) {
    if (column.detail != Detail::Full || column.unit == Unit::Name || column.cell(index).empty()) continue;
    facts.emplace_back(column.heading, *column.shown(index).text);
  }
  return facts;
}

std::string chartsOf(const Comparison& comparison, int index) {
  const LayerResult& layer = comparison.layers[index];
  const Quantizer* quantizer = comparison.quantizerAt(layer.quantizer);
  HtmlBand range;
  if (quantizer && quantizer->quantization.scale && isInteger(quantizer->quantization.grid.codeType) &&
      !quantizer->doesNothing())
    range = quantizer->quantization.range();
  return markupOf(HistogramChart{.title = tr("Error"), .histogram = &layer.errors, .id = errorsId(index)}) +
         markupOf(HistogramChart{.title = tr("Values"),
                                 .histogram = &layer.histograms.quantized,
                                 .behind = &layer.histograms.reference,
                                 .band = range}) +
         markupOf(BarChart{.title = tr("SQNR by channel"),
                           .bars = layer.channelSqnrDb,
                           .xLabel = tr("channels"),
                           .yLabel = "dB",
                           .mostBars = 48,
                           .lowIsBad = true});
}

std::string detailsOf(const Comparison& comparison, const Table& table, int index) {
  const LayerResult& layer = comparison.layers[index];
  return fillTemplate("layer.html",
                      {{"index", std::to_string(index)},
                       {"name", comparison.shortNameOf(layer)},
                       {"figures", tr("{} {} · own {} · accumulated {}", layer.op, formatShape(layer.shape),
                                      layer.own.text(), layer.accumulated.text())},
                       {"facts", markupOf(factsOf(comparison, table.columns, index))},
                       {"charts", chartsOf(comparison, index)}});
}

}  // namespace

void writeLayersSection(HtmlSection& section, const Results& results) {
  if (!results.comparison) return;
  const Comparison& comparison = *results.comparison;
  section.open("layers", tr("Layers"));
  section.paragraph(
      tr("Own error is what a layer adds, its weights' rounding included. Accumulated error is that of each "
         "model running on its own. Choose a layer to see its histograms."));
  section.markup(sqnrChartOf(comparison));

  const Table table = rankedLayerTable(results.comparison);
  const auto sparkline = [&](int layer) {
    return comparison.layers[layer].errors.counts.empty() ? "" : sparklineOf(errorsId(layer));
  };
  section.table(
      table, {.mostRows = table.items.size(), .pictureHeading = tr("Error histogram"), .picture = sparkline});
  std::string details;
  for (const int layer : table.items) details += detailsOf(comparison, table, layer);
  section.markup(fillTemplate("drawer.html", {{"layers", details},
                                              {"close", tr("Close")},
                                              {"quantized", tr("quantized")},
                                              {"reference", tr("reference")},
                                              {"range", tr("the quantizer's range")},
                                              {"scale", tr("Counts are on a log scale.")}}));
  section.titledTable(shareTable(results.comparison), {.mostRows = kLargestShares});
  section.titledTable(unmatchedTable(results.comparison));
  section.titledTable(refusalTable(comparison.models, comparison.refusals));
}

}  // namespace ql
