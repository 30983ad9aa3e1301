#include "views/models/layer_columns.h"

#include <algorithm>

#include "views/theme/figures.h"
#include "views/theme/text.h"

namespace ql {
namespace {

using Kind = Column::Kind;
using Layer = const LayerResult&;

/// By layer: its most harmful finding, or else that its match is doubtful.
std::vector<Cell> remarksOf(const Comparison& comparison) {
  std::vector<Cell> remarks(comparison.layers.size());
  for (const Finding& finding : comparison.findings) {
    if (finding.layer == kNone || !remarks[finding.layer].text.isEmpty()) continue;
    remarks[finding.layer] = {
        .text = qs(finding.kind), .tooltip = qs(finding.title), .tone = toneOf(finding.severity)};
  }
  for (int layer = 0; layer < remarks.size(); ++layer) {
    if (!comparison.layers[layer].doubtful) continue;
    Cell& remark = remarks[layer];
    remark.text = remark.text.isEmpty() ? qtr("doubtful match") : qtr("{}, doubtful match", remark.text);
    remark.tone = remark.tone.value_or(Tone::Warning);
  }
  return remarks;
}

Cell levelsCell(Layer layer) {
  if (layer.levels == 0) return numberCell(kUndefined, "–");
  Cell cell = numberCell(static_cast<double>(layer.levelsUsed), formatCount(layer.levelsUsed));
  cell.tooltip = qtr("{} of {}", formatCount(layer.levelsUsed), formatCount(layer.levels));
  return cell;
}

Cell explained(Cell cell, Layer layer) {
  cell.tooltip = qs(layer.whyNotMeasured);
  return cell;
}

Cell figureCell(double figure) { return numberCell(figure, formatNumber(figure)); }

}  // namespace

std::vector<Column> layerColumns(const std::shared_ptr<const Comparison>& comparison, std::vector<int> layers,
                                 LayerDetail detail) {
  const auto rows = std::make_shared<const std::vector<int>>(std::move(layers));
  const Comparison* all = comparison.get();
  std::vector<Column> columns;
  const auto add = [&](const QString& title, Kind kind, const std::function<Cell(Layer)>& cell,
                       const QString& help = {}) {
    columns.push_back({title,
                       [comparison, rows, cell](int row) { return cell(comparison->layers[(*rows)[row]]); },
                       kind, help});
  };
  const auto addName = [&](const QString& title, Side side) {
    add(title, Kind::Wide, [all, side](Layer layer) {
      return Cell{.text = qs(all->shortNameOf(layer, side)), .tooltip = qs(all->nameOf(layer, side))};
    });
  };
  if (detail != LayerDetail::Brief) {
    columns.push_back({"#",
                       [rows](int row) {
                         return Cell{.text = QString::number((*rows)[row] + 1),
                                     .number = (*rows)[row],
                                     .tone = Tone::Plain};
                       },
                       Kind::Number});
  }
  addName(qtr("Layer"), Side::Reference);
  add(qtr("Operator"), Kind::Text, [](Layer layer) { return Cell{.text = qs(layer.op)}; });
  if (detail != LayerDetail::Brief) {
    add(qtr("Type"), Kind::Text, [all](Layer layer) {
      if (layer.quantizer == kNone) return Cell{.text = qtr("float"), .tone = Tone::Plain};
      return Cell{.text = qs(all->models.quantized->quantizers[layer.quantizer].badge())};
    });
  }
  add(
      qtr("Accumulated"), Kind::Number,
      [](Layer layer) { return explained(sqnrCell(layer.accumulated), layer); },
      qtr("SQNR with each model running on its own. Higher is better."));
  add(
      qtr("Own SQNR"), Kind::Number, [](Layer layer) { return explained(sqnrCell(layer.own), layer); },
      qtr("SQNR of what this layer adds, its weights' rounding included. Higher is better."));
  if (detail == LayerDetail::Brief) return columns;

  const auto anyLayer = [all](auto test) { return std::ranges::any_of(all->layers, test); };
  if (anyLayer([](Layer layer) { return layer.weights.has_value(); })) {
    add(
        qtr("Weights"), Kind::Number,
        [](Layer layer) {
          return layer.weights ? sqnrCell(layer.weights->error) : numberCell(kUndefined, "–");
        },
        qtr("SQNR of the weights against the reference's."));
  }
  std::vector<Cell> remarks = remarksOf(*comparison);
  if (std::ranges::any_of(remarks, [](const Cell& remark) { return !remark.text.isEmpty(); })) {
    columns.push_back(
        {qtr("Remark"), [rows, remarks = std::move(remarks)](int row) { return remarks[(*rows)[row]]; }});
  }
  if (detail == LayerDetail::Usual) return columns;

  if (anyLayer([](Layer layer) { return !std::isnan(layer.saturatedShare); })) {
    add(
        qtr("Saturated"), Kind::Number,
        [](Layer layer) { return numberCell(layer.saturatedShare, formatShare(layer.saturatedShare)); },
        qtr("The share of values that lie outside the quantizer's range."));
  }
  if (anyLayer([](Layer layer) { return layer.levels > 0; })) {
    add(qtr("Levels"), Kind::Number, levelsCell, qtr("How many of the quantizer's levels were used."));
  }
  add(qtr("Relative L2"), Kind::Number, [](Layer layer) { return figureCell(layer.accumulated.relativeL2); });
  add(qtr("Cosine"), Kind::Number, [](Layer layer) {
    return numberCell(layer.accumulated.cosine, formatCosine(layer.accumulated.cosine));
  });
  add(qtr("Mean error"), Kind::Number, [](Layer layer) { return figureCell(layer.accumulated.meanError); });
  add(qtr("Largest error"), Kind::Number,
      [](Layer layer) { return figureCell(layer.accumulated.largest.size); });
  add(qtr("Shape"), Kind::Text, [](Layer layer) { return Cell{.text = qs(formatShape(layer.shape))}; });
  add(qtr("Kernel"), Kind::Text, [](Layer layer) { return Cell{.text = qs(layer.kernel)}; });
  addName(qtr("Partner"), Side::Quantized);
  return columns;
}

}  // namespace ql
