#include <algorithm>
#include <cmath>
#include <set>

#include "core/analysis/model/scheme.h"
#include "core/analysis/names/name_origins.h"
#include "core/report/tables/cells.h"
#include "core/report/tables/tables.h"

namespace ql {
namespace {

using enum Unit;
using enum Detail;

using Extremes = std::pair<double, double>;

Extremes extremesOf(const Tensor& numbers) {
  Extremes extremes{kUndefined, kUndefined};
  for (const double number : numbers ? numbers.toDoubles() : std::vector<double>())
    extremes = {std::fmin(extremes.first, number), std::fmax(extremes.second, number)};
  return extremes;
}

/// A quantizer may have a million scales, which no repaint should go over.
struct QuantizerRow {
  const Quantizer* quantizer;
  Extremes scales{kUndefined, kUndefined};
  Extremes zeroPoints{kUndefined, kUndefined};
  Extremes range{kUndefined, kUndefined};
  bool symmetric = false;
  bool powerOfTwo = false;

  explicit QuantizerRow(const Quantizer& of) : quantizer(&of) {
    if (!scaled()) return;
    scales = extremesOf(of.quantization.scale);
    zeroPoints = of.quantization.zeroPoint ? extremesOf(of.quantization.zeroPoint) : Extremes(0, 0);
    range = of.quantization.range();
    symmetric = of.symmetric();
    powerOfTwo = of.powerOfTwo();
  }

  const Grid& grid() const { return quantizer->quantization.grid; }
  bool scaled() const { return static_cast<bool>(quantizer->quantization.scale); }
  bool single() const { return scaled() && quantizer->quantization.perTensor(); }

  /// One number, or the extremes of several.
  Cell spanCell(Extremes extremes) const {
    if (!scaled()) return {};
    const auto span = [&](int digits) {
      const auto text = [&](double number) { return fmt::format("{:.{}g}", number, digits); };
      return extremes.first == extremes.second ? text(extremes.first)
                                               : tr("{} to {}", text(extremes.first), text(extremes.second));
    };
    Cell cell = (single() ? Cell(extremes.first) : Cell())
                    .shownAs(span(extremes.first == extremes.second ? 5 : 2))
                    .withHover(span(9));
    cell.order = extremes.second;
    return cell;
  }
};

std::string spreadText(const QuantizerRow& row) {
  if (!row.scaled()) return {};
  if (row.single()) return tr("tensor");
  return row.grid().blockSize == 0 ? tr("axis {}", row.grid().axis)
                                   : tr("block of {}, axis {}", row.grid().blockSize, row.grid().axis);
}

std::string spanText(Extremes range) {
  return tr("{} to {}", formatNumber(range.first), formatNumber(range.second));
}

std::vector<std::string> originNames(const NodeOrigins& node, Origin::Kind kind) {
  std::vector<std::string> names;
  for (const Origin& origin : node.origins) {
    if (origin.kind == kind) names.push_back(origin.name);
  }
  return names;
}

}  // namespace

std::string rangeText(const Quantizer& quantizer) {
  return quantizer.quantization.scale ? spanText(quantizer.quantization.range()) : "–";
}

const char* keyOf(Quantized subject) {
  constexpr std::array kKeys{trLater("activation"), trLater("weight"), trLater("bias")};
  return kKeys[static_cast<int>(subject)];
}

const char* tieOf(const Quantizer& quantizer) {
  if (quantizer.step == kNone) return trLater("stored");
  constexpr std::array kKeys{trLater("to even"), trLater("away from zero"), trLater("up")};
  return kKeys[static_cast<int>(quantizer.quantization.grid.tie)];
}

Table interfaceTable(const ModelPtr& model) {
  using End = std::pair<const char*, const Value*>;
  const Graph& graph = model->graph();
  std::vector<End> ends;
  ends.reserve(graph.inputs.size() + graph.outputs.size());
  for (const ValueId input : graph.inputs) ends.emplace_back(trLater("input"), &graph.values[input]);
  for (const ValueId output : graph.outputs) ends.emplace_back(trLater("output"), &graph.values[output]);
  auto table = tableOfOwn(tr("Inputs and outputs"), std::move(ends), model);
  table.add("kind", tr("Kind"), Word, Brief, [](const End& e) { return e.first; });
  table.add("type", tr("Type"), Text, Brief,
            [](const End& e) { return std::string(e.second->type ? nameOf(*e.second->type) : "?"); });
  table.add("shape", tr("Shape"), Text, Brief,
            [](const End& e) { return e.second->shape ? formatShape(*e.second->shape) : "?"; });
  table.add("name", tr("Name"), Name, Brief, [](const End& e) { return e.second->name; });
  return table;
}

Table operatorTable(const ModelPtr& model) {
  using Entry = std::pair<std::string, std::int64_t>;
  const auto counts = countOperators(model->graph());
  auto table = tableOfOwn(tr("Operators"), std::vector<Entry>(counts.begin(), counts.end()));
  table.add("op", tr("Operator"), Name, Brief, [](const Entry& e) { return e.first; });
  table.add("nodes", tr("Nodes"), Count, Brief, [](const Entry& e) { return e.second; });
  return table;
}

Table quantizerTable(const ModelPtr& model) {
  using Q = const QuantizerRow&;
  const OpenModel* of = model.get();
  auto table = tableOfOwn(tr("Quantizers"),
                          std::vector<QuantizerRow>(of->quantizers.begin(), of->quantizers.end()), model);
  table.leadingKeys =
      "name tensor subject spelling type bits scales scale zero_point least_scale largest_scale "
      "least_zero_point "
      "largest_zero_point position lowest highest axis block_size symmetric power_of_two dynamic tie "
      "does_nothing";
  const auto ifScaled = [](Q q, bool holds) {
    return q.scaled() ? Cell(holds).withTone(holds ? std::nullopt : std::optional(Tone::Plain)) : Cell();
  };

  table.add("name", tr("Tensor"), Name, Brief, [of](Q q) { return nameCell(*of, q.quantizer->tensor); });
  table.data("tensor", [of](Q q) { return nameCell(*of, q.quantizer->tensor).hover; });
  table.add("subject", tr("Of"), Text, Brief,
            [](Q q) { return Cell(keyOf(q.quantizer->subject)).shownAs(tr(keyOf(q.quantizer->subject))); });
  table.data("spelling", [](Q q) { return q.quantizer->spelling; });
  table.add(
      "type", tr("Type"), Text, Brief,
      [](Q q) {
        const bool idle = q.quantizer->doesNothing();
        Cell cell = Cell(q.grid().typeName())
                        .shownAs(idle ? tr("{}, does nothing", q.quantizer->badge()) : q.quantizer->badge())
                        .withHover(q.quantizer->formula());
        cell.order = q.grid().bits();
        if (idle) cell.tone = Tone::Warning;
        return cell;
      },
      tr("\"fix 8.6\" has 8 bits, with the point at position 6."));
  table.data("bits", [](Q q) { return q.grid().bits(); });
  table.data("scales", [](Q q) { return q.quantizer->quantization.scale.size(); });
  table.add("scale", tr("Scale"), Number, Brief, [](Q q) {
    return q.quantizer->dynamic && !q.scaled() ? Cell().shownAs(tr("at run time")) : q.spanCell(q.scales);
  });
  table.add("zero_point", tr("Zero point"), Number, Brief, [](Q q) { return q.spanCell(q.zeroPoints); });
  table.data("least_scale", [](Q q) { return q.scales.first; });
  table.data("largest_scale", [](Q q) { return q.scales.second; });
  table.data("least_zero_point", [](Q q) { return q.zeroPoints.first; });
  table.data("largest_zero_point", [](Q q) { return q.zeroPoints.second; });
  table.data("position",
             [](Q q) { return q.single() && q.powerOfTwo ? Cell(-std::ilogb(q.scales.first)) : Cell(); });
  table.data("lowest", [](Q q) { return q.range.first; });
  table.data("highest", [](Q q) { return q.range.second; });
  table.add(
      "", tr("Range"), Number, Brief,
      [](Q q) {
        return q.scaled() ? Cell(q.range.second - q.range.first).shownAs(spanText(q.range)) : Cell();
      },
      tr("The real values of the lowest and the highest code."));
  table.add("", tr("One scale per"), Text, Usual, spreadText);
  table.data("axis", [](Q q) { return q.scaled() && !q.single() ? Cell(q.grid().axis) : Cell(); });
  table.data("block_size", [](Q q) { return q.grid().blockSize > 0 ? Cell(q.grid().blockSize) : Cell(); });
  table.add("symmetric", tr("Symmetric"), Flag, Usual, [=](Q q) { return ifScaled(q, q.symmetric); });
  table.add("power_of_two", tr("Power of 2"), Flag, Usual, [=](Q q) { return ifScaled(q, q.powerOfTwo); });
  table.add(
      "dynamic", tr("Set"), Flag, Usual,
      [](Q q) {
        return Cell(q.quantizer->dynamic).shownAs(q.quantizer->dynamic ? tr("dynamic") : tr("static"));
      },
      tr("Whether the scale is in the file, or chosen at run time."));
  table.add(
      "tie", tr("Ties"), Text, Usual,
      [](Q q) {
        Cell cell = Cell(tieOf(*q.quantizer)).shownAs(tr(tieOf(*q.quantizer)));
        if (q.quantizer->step == kNone) cell.tone = Tone::Plain;
        return cell;
      },
      tr("How a value halfway between two levels is rounded."));
  table.data("does_nothing", [](Q q) { return q.quantizer->doesNothing(); });
  return table;
}

Table floatLayerTable(const ModelPtr& model, const std::shared_ptr<const QuantizationScheme>& scheme) {
  auto table = tableOfOwn(tr("Layers left in float"), scheme->floatLayers, model);
  addNodeColumns(table, model.get());
  table.add("reason", tr("Why"), Name, Brief, [](const FloatLayer& layer) { return layer.reason; });
  return table;
}

Table nameTable(const std::shared_ptr<const NameOrigins>& names) {
  struct Row {
    NodeId node;
    const NodeOrigins* traced;
  };
  std::vector<Row> rows;
  for (const NodeId node : names->nodes.ids()) rows.push_back({node, &names->nodes[node]});
  auto table = tableOfOwn(tr("Names, and what they stand for"), std::move(rows), names);
  addNodeColumns(table, names->model.get());
  table.add("operators", tr("Original operators, in order"), Name, Full, [](const Row& row) {
    const std::vector<std::string> operators = originNames(*row.traced, Origin::Kind::Operator);
    return Cell(operators).shownAs(join(operators, " → "));
  });
  table.add("", tr("Fuses"), Name, Brief, [](const Row& row) { return row.traced->fusion; });
  table.add(
      "other_layers", tr("Not part of this layer"), Name, Brief,
      [](const Row& row) { return originNames(*row.traced, Origin::Kind::Foreign); },
      tr("Other layers that the name mentions."));
  table.data("marks", [](const Row& row) {
    std::vector<std::string> marks;
    marks.reserve(row.traced->marks.size());
    for (const NameMark& mark : row.traced->marks)
      marks.push_back(fmt::format("{} ({})", mark.text, mark.tool));
    return marks;
  });
  return table;
}

Table layerNameTable(const std::shared_ptr<const NameOrigins>& names) {
  return nameTable(names).where([&](int node) { return !isHelperNode(*names, NodeId(node)); });
}

Table markTable(const NameOrigins& names) {
  std::vector<NameMark> marks;
  std::set<std::pair<const char*, const char*>> explained;
  for (const NodeOrigins& node : names.nodes) {
    std::ranges::copy_if(node.marks, std::back_inserter(marks), [&](const NameMark& mark) {
      return explained.emplace(mark.tool, mark.meaning).second;
    });
  }
  auto table = tableOfOwn(tr("What tools added"), std::move(marks));
  table.add("text", tr("Mark"), Text, Brief, [](const NameMark& mark) { return mark.text; });
  table.add("tool", tr("Added by"), Text, Brief, [](const NameMark& mark) { return mark.tool; });
  table.add("meaning", tr("Meaning"), Name, Brief, [](const NameMark& mark) { return tr(mark.meaning); });
  return table;
}

}  // namespace ql
