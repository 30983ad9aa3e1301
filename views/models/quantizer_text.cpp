#include "views/models/quantizer_text.h"

#include "core/report/model_tables.h"
#include "views/theme/figures.h"
#include "views/theme/text.h"

namespace ql {
namespace {

using Kind = Column::Kind;
using Entry = const Quantizer&;

Cell nothing() { return numberCell(kUndefined, "–"); }

Cell yesOrNo(bool holds) {
  return holds ? Cell{.text = qtr("yes")} : Cell{.text = qtr("no"), .tone = Tone::Plain};
}

/// One number, or the extremes of several.
Cell spanCell(const Tensor& numbers) {
  double lowest = INFINITY;
  double highest = -INFINITY;
  for (std::int64_t index = 0; index < numbers.size(); ++index) {
    lowest = std::min(lowest, numbers.at(index));
    highest = std::max(highest, numbers.at(index));
  }
  const auto span = [&](int digits) {
    const auto text = [&](double number) { return QString::number(number, 'g', digits); };
    return lowest == highest ? text(lowest) : qtr("{} to {}", text(lowest), text(highest));
  };
  Cell cell = numberCell(highest, span(lowest == highest ? 5 : 2));
  cell.tooltip = span(9);
  return cell;
}

Cell scaleCell(Entry quantizer) {
  if (quantizer.quantization.scale) return spanCell(quantizer.quantization.scale);
  return quantizer.dynamic ? numberCell(kUndefined, qtr("at run time")) : nothing();
}

Cell zeroPointCell(Entry quantizer) {
  const Quantization& rounding = quantizer.quantization;
  if (!rounding.scale) return nothing();
  return rounding.zeroPoint ? spanCell(rounding.zeroPoint) : numberCell(0, "0");
}

Cell rangeCell(Entry quantizer) {
  if (!quantizer.quantization.scale) return nothing();
  const auto [lowest, highest] = quantizer.quantization.range();
  return numberCell(highest - lowest, rangeText(quantizer));
}

Cell spreadCell(Entry quantizer) {
  const Quantization& rounding = quantizer.quantization;
  if (!rounding.scale) return {.text = "–", .tone = Tone::Plain};
  if (rounding.perTensor()) return {.text = qtr("tensor")};
  if (rounding.grid.blockSize == 0) return {.text = qtr("axis {}", rounding.grid.axis)};
  return {.text = qtr("block of {}, axis {}", rounding.grid.blockSize, rounding.grid.axis)};
}

Cell subjectCell(Entry quantizer) { return {.text = qtr(keyOf(quantizer.subject))}; }

Cell tieCell(Entry quantizer) {
  Cell cell{.text = qtr(tieOf(quantizer))};
  if (quantizer.step == kNone) cell.tone = Tone::Plain;
  return cell;
}

Cell typeCell(Entry quantizer) {
  Cell cell{.text = qs(quantizer.badge()),
            .number = quantizer.quantization.grid.bits(),
            .tooltip = qs(quantizer.formula())};
  if (quantizer.doesNothing()) cell.tone = Tone::Warning;
  return cell;
}

/// Going over a million scales at each repaint would make scrolling stutter.
std::function<Cell(int)> remembered(const ModelPtr& model, std::function<Cell(Entry)> cell) {
  auto known = std::make_shared<std::unordered_map<int, Cell>>();
  return [model, known, cell = std::move(cell)](int row) {
    const Quantizer& quantizer = model->quantizers[row];
    if (quantizer.quantization.scale.size() <= 1) return cell(quantizer);
    const auto [place, isNew] = known->try_emplace(row);
    if (isNew) place->second = cell(quantizer);
    return place->second;
  };
}

}  // namespace

QString rangeText(const Quantizer& quantizer) {
  if (!quantizer.quantization.scale) return "–";
  const auto [lowest, highest] = quantizer.quantization.range();
  return qtr("{} to {}", formatNumber(lowest), formatNumber(highest));
}

std::vector<Column> quantizerColumns(const ModelPtr& model) {
  std::vector<Column> columns;
  const auto add = [&](const QString& title, Kind kind, std::function<Cell(Entry)> cell,
                       const QString& help = {}) {
    columns.push_back({title, remembered(model, std::move(cell)), kind, help});
  };
  add(qtr("Tensor"), Kind::Wide, [model](Entry quantizer) {
    if (quantizer.tensor == kNone) return Cell{.text = "–"};
    return Cell{.text = qs(model->names.ofValue(quantizer.tensor)),
                .tooltip = qs(model->graph().values[quantizer.tensor].name)};
  });
  add(qtr("Of"), Kind::Text, subjectCell);
  add(qtr("Type"), Kind::Text, typeCell, qtr("\"fix 8.6\" has 8 bits, with the point at position 6."));
  add(qtr("Scale"), Kind::Number, scaleCell);
  add(qtr("Zero point"), Kind::Number, zeroPointCell);
  add(qtr("Range"), Kind::Number, rangeCell, qtr("The real values of the lowest and the highest code."));
  add(qtr("One scale per"), Kind::Text, spreadCell);
  add(qtr("Symmetric"), Kind::Text, [](Entry quantizer) { return yesOrNo(quantizer.symmetric()); });
  add(qtr("Power of 2"), Kind::Text, [](Entry quantizer) { return yesOrNo(quantizer.powerOfTwo()); });
  add(
      qtr("Set"), Kind::Text,
      [](Entry quantizer) { return Cell{.text = quantizer.dynamic ? qtr("dynamic") : qtr("static")}; },
      qtr("Whether the scale is in the file, or chosen at run time."));
  add(qtr("Ties"), Kind::Text, tieCell, qtr("How a value halfway between two levels is rounded."));
  return columns;
}

}  // namespace ql
