#include <QPushButton>

#include <algorithm>
#include <cmath>

#include "core/report/tables/table.h"
#include "core/request/spelling/layer_figures.h"
#include "views/charts/plots.h"
#include "views/inspector/sections.h"
#include "views/theme/figures.h"

namespace ql {
namespace {

void addChart(QVBoxLayout* body, const char* name, Plot plot) {
  auto* chart = new Chart(std::move(plot));
  chart->setObjectName(name);
  chart->setFixedHeight(chart->fontMetrics().height() * 11);
  body->addSpacing(4);
  body->addWidget(chart);
}

/// One column for each of `all`.
Facts* figuresOf(const QStringList& titles, const std::vector<ErrorFigures>& all, const Comparison* sampled) {
  auto* facts = new Facts(titles);
  const auto add = [&](const QString& name, const std::function<QString(const ErrorFigures&)>& text) {
    QStringList values;
    for (const ErrorFigures& error : all)
      values << (error.outcome == Outcome::NotMeasured ? "–" : text(error));
    facts->add(name, values);
  };
  const auto hasLargest = [](const ErrorFigures& error) { return error.largest.size > 0; };
  const auto addOfLargest = [&](const QString& name,
                                const std::function<QString(const LargestError&)>& text) {
    if (std::ranges::none_of(all, hasLargest)) return;
    add(name, [&](const ErrorFigures& error) { return hasLargest(error) ? text(error.largest) : "–"; });
  };
  add(qtr("SQNR"), [](const ErrorFigures& error) { return qs(error.text()); });
  add(qtr("Relative L2"), [](const ErrorFigures& error) { return qs(formatNumber(error.relativeL2)); });
  add(qtr("Cosine"), [](const ErrorFigures& error) { return qs(formatCosine(error.cosine)); });
  add(qtr("Mean error"), [](const ErrorFigures& error) { return qs(formatNumber(error.meanError)); });
  add(qtr("Largest error"), [](const ErrorFigures& error) { return qs(formatNumber(error.largest.size)); });
  addOfLargest(qtr("Its reference"),
               [](const LargestError& largest) { return qs(formatNumber(largest.reference)); });
  addOfLargest(qtr("Its actual"),
               [](const LargestError& largest) { return qs(formatNumber(largest.actual)); });
  if (sampled != nullptr) {
    addOfLargest(qtr("Its sample"), [&](const LargestError& largest) {
      return largest.sample < sampled->samples.size() ? qs(sampled->samples[largest.sample].name)
                                                      : QString::number(largest.sample);
    });
  }
  addOfLargest(qtr("Its index"), [](const LargestError& largest) { return formatIndex(largest.index); });
  if (std::ranges::any_of(all, [](const ErrorFigures& error) {
        return error.nonFiniteActual + error.nonFiniteReference > 0;
      })) {
    add(qtr("Not finite"), [](const ErrorFigures& error) {
      return qtr("{}, and {} in the reference", qs(formatCount(error.nonFiniteActual)),
                 qs(formatCount(error.nonFiniteReference)));
    });
  }
  add(qtr("Values"), [](const ErrorFigures& error) { return qs(formatCount(error.count)); });
  return facts;
}

void addCharts(QVBoxLayout* body, const Comparison& comparison, const LayerResult& layer) {
  if (!layer.errors.counts.empty()) {
    Plot plot =
        histogramPlot(qtr("Error histogram"), {{.histogram = layer.errors, .color = &Colors::quantized}});
    plot.xLabel = qtr("quantized − reference");
    addChart(body, "errorHistogram", std::move(plot));
  }
  if (!layer.histograms.reference.counts.empty()) {
    Plot plot =
        histogramPlot(qtr("Values"), {{qtr("reference"), layer.histograms.reference, &Colors::reference},
                                      {qtr("quantized"), layer.histograms.quantized, &Colors::quantized}});
    if (layer.quantizer != kNone) {
      const Quantization& rounding = comparison.models.quantized->quantizers[layer.quantizer].quantization;
      // A grid of 32 bits would leave the values a sliver in the middle of its range.
      if (rounding.scale && rounding.grid.bits() < 32) {
        const auto [lowest, highest] = rounding.range();
        plot.band = Band{Qt::Horizontal, lowest, highest, qtr("range")};
      }
    }
    addChart(body, "valueHistogram", std::move(plot));
  }
  if (layer.channelSqnrDb.size() > 1) {
    addChart(body, "channelErrors",
             decibelPlot(qtr("Error per channel"), qtr("channel"),
                         {{qtr("own"), layer.channelOwnSqnrDb, &Colors::quantized},
                          {qtr("accumulated"), layer.channelSqnrDb, &Colors::reference}}));
  }
}

void addWeightErrors(QVBoxLayout* body, const Comparison& comparison, const WeightResult& weights) {
  addHeading(body, qtr("Error of the weights"));
  if (weights.folded) {
    body->addWidget(
        plainLabel(qtr("Against the reference's weights with their batch norm folded in."), TextRole::Muted));
  }
  if (weights.quantizer != kNone) {
    body->addWidget(
        plainLabel(qs(comparison.models.quantized->quantizers[weights.quantizer].formula()), TextRole::Code));
  }
  Facts* facts = figuresOf({}, {weights.error}, nullptr);
  facts->add(qtr("Shape"), qs(formatShape(weights.shape)));
  facts->add(qtr("Reference"), qs(weights.names.reference));
  facts->add(qtr("Quantized"), qs(weights.names.quantized));
  body->addWidget(facts);
  if (weights.channelSqnrDb.size() > 1) {
    addChart(
        body, "weightErrors",
        decibelPlot(qtr("Weight error per channel"), qtr("channel"), {{.values = weights.channelSqnrDb}}));
  }
}

}  // namespace

void addErrors(QVBoxLayout* body, Workspace& workspace) {
  const Comparison& comparison = *workspace.documents.comparison();
  const LayerResult& layer = comparison.layers[workspace.selection.layer()];
  QHBoxLayout* tiles = row({figureTile(qtr("Own SQNR"), qs(layer.own.text())),
                            figureTile(qtr("Accumulated"), qs(layer.accumulated.text()))});
  if (!std::isnan(layer.share))
    tiles->insertWidget(0, figureTile(qtr("Share"), qs(formatShare(layer.share))));
  body->addLayout(tiles);
  if (comparison.inputsGenerated) body->addWidget(pill(qtr("on generated inputs"), Tone::Warning));
  if (!layer.whyNotMeasured.empty()) body->addWidget(plainLabel(qs(layer.whyNotMeasured), TextRole::Muted));
  for (const Finding& finding : comparison.findings) {
    if (finding.layer != workspace.selection.layer()) continue;
    auto* banner = new Banner;
    body->addWidget(banner);
    banner->say(toneOf(finding.severity), qs(finding.title));
  }
  addErrorMap(body, comparison, layer);
  addQuantizer(body, workspace);
  addCharts(body, comparison, layer);

  addHeading(body, qtr("All figures"));
  body->addWidget(figuresOf({qtr("Own"), qtr("Accumulated")}, {layer.own, layer.accumulated}, &comparison));
  auto* facts = new Facts;
  for (const LayerFigure& figure : kLayerFigures) {
    if (!std::isnan(layer.*figure.value))
      facts->add(qtr(figure.heading), qs(textOf(layer.*figure.value, figure.unit)));
  }
  facts->add(qtr("Samples"), qs(formatCount(layer.samples)));
  facts->add(qtr("Shape"), qs(formatShape(layer.shape)));
  facts->add(qtr("Operator"), qs(layer.op));
  facts->add(qtr("Kernel"), qs(layer.kernel));
  body->addSpacing(4);
  body->addWidget(facts);
  if (layer.weights) addWeightErrors(body, comparison, *layer.weights);
}

}  // namespace ql
