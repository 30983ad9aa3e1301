#include "views/charts/sqnr_chart.h"

#include "core/layout/overlay.h"
#include "views/charts/plots.h"
#include "views/state/workspace.h"
#include "views/theme/text.h"

namespace ql {
namespace {

Plot plotAlongNetwork(const std::shared_ptr<const Comparison>& comparison) {
  if (!comparison) return {.title = qtr("SQNR along the network")};
  NamedDecibels accumulated{.name = qtr("accumulated"), .color = &Colors::reference};
  NamedDecibels own{.name = qtr("own"), .color = &Colors::quantized};
  NamedDecibels device{.name = qtr("on device"), .color = &Colors::text};
  for (const LayerResult& layer : comparison->layers) {
    device.values.push_back(layer.deviceSqnrDb);
    accumulated.values.push_back(layer.accumulated.rank());
    own.values.push_back(layer.own.rank());
  }
  const QString title = comparison->inputsGenerated ? qtr("SQNR along the network, on generated inputs")
                                                    : qtr("SQNR along the network");
  std::vector<NamedDecibels> lines{own, accumulated};
  if (layout::hasDeviceFigures(*comparison)) lines.push_back(device);
  Plot plot = decibelPlot(title, qtr("layer"), lines, 1);
  plot.describe = [comparison](int index) {
    const LayerResult& layer = comparison->layers[index];
    return qtr("{}\nOwn: {}\nAccumulated: {}", comparison->shortNameOf(layer), layer.own.text(),
               layer.accumulated.text());
  };
  return plot;
}

}  // namespace

QWidget* makeSqnrChart(Workspace& workspace) {
  auto* chart = new Chart;
  chart->setObjectName("sqnrChart");
  chart->setMinimumHeight(130);
  chart->makePickable();
  const auto mark = [chart, &workspace] { chart->mark(workspace.selection.layer()); };
  const auto refresh = [chart, mark, &workspace] {
    chart->setPlot(plotAlongNetwork(workspace.documents.comparison()));
    mark();
  };
  QObject::connect(&workspace.documents, &Documents::comparisonChanged, chart, refresh);
  QObject::connect(&workspace.selection, &Selection::changed, chart, mark);
  QObject::connect(chart, &Chart::picked, chart,
                   [&workspace](int layer) { workspace.selection.selectLayer(layer); });
  refresh();
  return chart;
}

}  // namespace ql
