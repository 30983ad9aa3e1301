#include <cmath>

#include "core/report/html/charts.h"
#include "core/report/html/section.h"
#include "core/report/html/template.h"

namespace ql {
namespace {

std::string figure(double value, int digits = 3) {
  return std::isfinite(value) ? fmt::format("{:.{}g}", value, digits) : "";
}
std::string percent(double share) { return std::isnan(share) ? "" : fmt::format("{:.2f}%", 100 * share); }
std::string errorsId(int layer) { return fmt::format("e{}", layer); }

const Quantizer* quantizerOf(const Comparison& comparison, const LayerResult& layer) {
  return layer.quantizer == kNone ? nullptr : &comparison.models.quantized->quantizers[layer.quantizer];
}

// The values behind the largest error are left out: at an input, they would be the user's data.
HtmlFacts factsOf(const Comparison& comparison, const LayerResult& layer) {
  const Quantizer* quantizer = quantizerOf(comparison, layer);
  const ErrorFigures& error = layer.accumulated;
  return {{tr("Reference"), comparison.nameOf(layer, Side::Reference)},
          {tr("Quantized"), comparison.nameOf(layer, Side::Quantized)},
          {layer.doubtful ? tr("Doubtful match") : tr("Match"), layer.reason},
          {tr("Not measured"), layer.whyNotMeasured},
          {tr("Kernel"), layer.kernel},
          {tr("Quantizer"), quantizer ? quantizer->formula() : ""},
          {tr("Relative L2"), figure(error.relativeL2)},
          {tr("Cosine"), figure(error.cosine, 6)},
          {tr("Mean error"), figure(error.meanError)},
          {tr("Largest error"), std::isfinite(error.largest.size)
                                    ? tr("{:.3g} in sample {} at {}", error.largest.size,
                                         error.largest.sample, formatAttribute(error.largest.index))
                                    : ""}};
}

std::string chartsOf(const Comparison& comparison, int index) {
  const LayerResult& layer = comparison.layers[index];
  const Quantizer* quantizer = quantizerOf(comparison, layer);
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

std::string detailsOf(const Comparison& comparison, int index) {
  const LayerResult& layer = comparison.layers[index];
  return fillTemplate("layer.html",
                      {{"index", std::to_string(index)},
                       {"name", comparison.shortNameOf(layer)},
                       {"figures", tr("{} {} · accumulated {} · own {}", layer.op, formatShape(layer.shape),
                                      layer.accumulated.text(), layer.own.text())},
                       {"facts", markupOf(factsOf(comparison, layer))},
                       {"charts", chartsOf(comparison, index)}});
}

std::vector<HtmlCell> rowOf(const Comparison& comparison, int index) {
  const LayerResult& layer = comparison.layers[index];
  const Quantizer* quantizer = quantizerOf(comparison, layer);
  const std::string& name = comparison.shortNameOf(layer);
  const double levels = layer.levels > 0 ? static_cast<double>(layer.levelsUsed) : kUndefined;
  HtmlCell sparkline;
  if (!layer.errors.counts.empty()) sparkline.markup = sparklineOf(errorsId(index));
  return {HtmlCell::count(index + 1),
          HtmlCell::link(index, layer.doubtful ? tr("{} (doubtful match)", name) : name,
                         comparison.nameOf(layer, Side::Reference)),
          layer.op,
          quantizer ? quantizer->badge() : "",
          HtmlCell::error(layer.accumulated),
          HtmlCell::error(layer.own),
          layer.weights ? HtmlCell::number(layer.weights->error.rank(), layer.weights->error.text())
                        : HtmlCell::number(kUndefined, ""),
          HtmlCell::number(layer.saturatedShare, percent(layer.saturatedShare)),
          HtmlCell::number(levels,
                           layer.levels > 0 ? fmt::format("{} / {}", layer.levelsUsed, layer.levels) : ""),
          sparkline};
}

template <class Entry>
void listNodes(HtmlSection& section, const std::string& title, const Comparison& comparison,
               const Sided<std::vector<Entry>>& entries) {
  HtmlTable table{.columns = {tr("Model"), tr("Node"), tr("Operator"), tr("Why")}};
  for (const Side side : kSides) {
    const OpenModel& model = *comparison.models[side];
    for (const auto& [node, reason] : entries[side]) {
      table.rows.push_back({side == Side::Reference ? tr("Reference") : tr("Quantized"),
                            {model.names.ofNode(node), model.graph().labelOf(node)},
                            model.graph().nodes[node].op,
                            reason});
    }
  }
  if (!table.rows.empty()) section.heading(title);
  section.table(table);
}

}  // namespace

void writeLayersSection(HtmlSection& section, const Report& report) {
  if (!report.comparison) return;
  const Comparison& comparison = *report.comparison;
  section.open("layers", tr("Layers"));
  section.paragraph(
      tr("Accumulated error is that of each model running on its own. Own error is what a layer adds, its "
         "weights' "
         "rounding included. Choose a layer to see its histograms."));
  section.markup(sqnrChartOf(comparison));

  HtmlTable table{.columns = {"#", tr("Layer"), tr("Operator"), tr("Type"), tr("Accumulated"), tr("Own"),
                              tr("Weights"), tr("Saturated"), tr("Levels used"), tr("Error histogram")},
                  .mostRows = comparison.layers.size()};
  std::string details;
  for (int layer = 0; layer < comparison.layers.size(); ++layer) {
    table.rows.push_back(rowOf(comparison, layer));
    details += detailsOf(comparison, layer);
  }
  section.table(table);
  section.markup(fillTemplate("drawer.html", {{"layers", details},
                                              {"close", tr("Close")},
                                              {"quantized", tr("quantized")},
                                              {"reference", tr("reference")},
                                              {"range", tr("the quantizer's range")},
                                              {"scale", tr("Counts are on a log scale.")}}));
  listNodes(section, tr("Nodes without a partner"), comparison, comparison.unmatched);
  listNodes(section, tr("Nodes that could not run"), comparison, comparison.refusals);
}

}  // namespace ql
