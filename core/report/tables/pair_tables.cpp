#include <algorithm>
#include <cmath>

#include "core/layout/difference.h"
#include "core/report/tables/cells.h"
#include "core/report/tables/tables.h"
#include "core/request/spelling/layer_figures.h"

namespace ql {
namespace {

using enum Unit;
using enum Detail;

/// By layer: its most harmful finding, or else that its match is doubtful.
std::vector<Cell> remarksOf(const Comparison& comparison) {
  std::vector<Cell> remarks(comparison.layers.size());
  for (const Finding& finding : comparison.findings) {
    if (finding.layer == kNone || !remarks[finding.layer].empty()) continue;
    remarks[finding.layer] =
        Cell().shownAs(nameOf(finding.kind)).withHover(finding.title).withTone(toneOf(finding.severity));
  }
  for (int layer = 0; layer < remarks.size(); ++layer) {
    if (!comparison.layers[layer].doubtful) continue;
    Cell& remark = remarks[layer];
    remark.text = remark.text ? tr("{}, doubtful match", *remark.text) : tr("doubtful match");
    remark.tone = remark.tone.value_or(Tone::Warning);
  }
  return remarks;
}

/// The figures besides the SQNR, of a layer or an output.
template <class Item>
void addErrorColumns(TableOf<Item>& table, ErrorFigures Item::* error, Detail ofCosine) {
  using I = const Item&;
  const auto ifMeasured = [error](I item, const Cell& cell) {
    return (item.*error).outcome == Outcome::NotMeasured ? Cell() : cell;
  };
  table.data("outcome", [=](I item) { return keyOf((item.*error).outcome); }, Word);
  table.add("relative_l2", tr("Relative L2"), Number, Full, [=](I item) { return (item.*error).relativeL2; });
  table.add("cosine", tr("Cosine"), Cosine, ofCosine, [=](I item) { return (item.*error).cosine; });
  table.add("mean_error", tr("Mean error"), Number, Full, [=](I item) { return (item.*error).meanError; });
  table.add("largest_error", tr("Largest error"), Number, ofCosine,
            [=](I item) { return (item.*error).largest.size; });
  // At an input these two are the user's data, so no page that is sent on shows them.
  table.data("largest_error_reference", [=](I item) { return (item.*error).largest.reference; });
  table.data("largest_error_actual", [=](I item) { return (item.*error).largest.actual; });
  table.data("largest_error_sample", [=](I item) { return ifMeasured(item, (item.*error).largest.sample); });
  table.data("largest_error_index",
             [=](I item) { return ifMeasured(item, formatAttribute((item.*error).largest.index)); });
}

Cell classCell(const Comparison& comparison, std::int64_t number) {
  if (number < 0) return {};
  const auto named = comparison.classNames.find(number);
  if (named == comparison.classNames.end()) return Cell(number).shownAs(std::to_string(number));
  return Cell(number).shownAs(named->second).withHover(tr("class {}", number));
}

Cell answerCell(const SampleResult& sample) {
  if (sample.answer.reference < 0) return {};
  const auto isRight = [&](Side side) { return sample.label >= 0 && sample.answer[side] == sample.label; };
  const auto say = [](const std::string& words, Tone tone) { return Cell().shownAs(words).withTone(tone); };
  if (sample.answer.reference == sample.answer.quantized)
    return say(sample.label >= 0 && !isRight(Side::Reference) ? tr("Both wrong") : tr("Same"), Tone::Plain);
  if (isRight(Side::Reference)) return say(tr("Now wrong"), Tone::Danger);
  return isRight(Side::Quantized) ? say(tr("Now right"), Tone::Good) : say(tr("Changed"), Tone::Warning);
}

struct NodeOfPair {
  Side side;
  NodeId node;
  std::string reason;
  NodeId partner;
};

TableOf<NodeOfPair> nodeTable(std::string title, const Sided<ModelPtr>& models,
                              std::vector<NodeOfPair> nodes) {
  using N = const NodeOfPair&;
  auto table = tableOfOwn(std::move(title), std::move(nodes));
  const bool isPair = models.reference && models.quantized;
  table.add("model", tr("Model"), Word, isPair ? Brief : Data,
            [](N n) { return Cell(keyOf(n.side)).shownAs(titleOf(n.side)); });
  table.add("name", tr("Node"), Name, Brief, [models](N n) { return nameCell(*models[n.side], n.node); });
  table.data("node", [models](N n) { return models[n.side]->graph().labelOf(n.node); });
  table.add("op", tr("Operator"), Text, Brief,
            [models](N n) { return models[n.side]->graph().nodes[n.node].op; });
  table.leadsTo([](N n) { return Place{.side = n.side, .node = n.node}; });
  return table;
}

template <class Entry>
Table reasonTable(std::string title, const Sided<ModelPtr>& models, const Sided<std::vector<Entry>>& lists,
                  Detail ofReason) {
  std::vector<NodeOfPair> nodes;
  for (const Side side : kSides) {
    for (const Entry& entry : lists[side]) nodes.push_back({side, entry.node, entry.reason});
  }
  auto table = nodeTable(std::move(title), models, std::move(nodes));
  table.add("reason", tr("Why"), Name, ofReason, [](const NodeOfPair& n) { return n.reason; });
  return table;
}

}  // namespace

Table layerTable(const ComparisonPtr& comparison) {
  using L = const LayerResult&;
  const Comparison* all = comparison.get();
  TableOf table(tr("Layers"), all->layers, comparison);
  table.leadingKeys =
      "name reference quantized op kernel quantizer samples outcome sqnr_db own_outcome own_sqnr_db "
      "relative_l2 "
      "cosine mean_error largest_error largest_error_reference largest_error_actual largest_error_sample "
      "largest_error_index saturated_share levels_used levels weight_sqnr_db doubtful match";
  table.layerOf = std::identity();

  table.columns.push_back(
      {"", "#", Count, Usual, [](int item) { return Cell(item + 1).withTone(Tone::Plain); }});
  table.add("name", tr("Layer"), Name, Brief,
            [all](L l) { return Cell(all->shortNameOf(l)).withHover(all->nameOf(l, Side::Reference)); });
  table.data("reference", [all](L l) { return all->nameOf(l, Side::Reference); });
  table.add("op", tr("Operator"), Text, Brief, [](L l) { return l.op; });
  // Without its model a layer has no quantizer, and would pass for float.
  const bool hasQuantizers = !all->models.quantized->quantizers.empty();
  table.add("quantizer", tr("Type"), Text, Usual, [all, hasQuantizers](L l) {
    if (const Quantizer* quantizer = all->quantizerAt(l.quantizer))
      return Cell(quantizer->badge()).withHover(quantizer->formula());
    return hasQuantizers ? Cell().shownAs(tr("float")).withTone(Tone::Plain) : Cell();
  });
  table.data("samples", [](L l) { return l.samples; });
  for (const LayerFigure& figure : kLayerFigures) {
    table.add(
        figure.key, tr(figure.heading), figure.unit, figure.detail,
        [value = figure.value](L l) { return l.*value; }, tr(figure.help));
  }
  table.add(
      "own_sqnr_db", tr("Own SQNR"), Sqnr, Brief, [](L l) { return Cell(l.own).withHover(l.whyNotMeasured); },
      tr("SQNR of what this layer adds, its weights' rounding included. Higher is better."));
  table.data("own_outcome", [](L l) { return keyOf(l.own.outcome); }, Word);
  table.add(
      "sqnr_db", tr("Accumulated"), Sqnr, Brief,
      [](L l) { return Cell(l.accumulated).withHover(l.whyNotMeasured); },
      tr("SQNR with each model running on its own. Higher is better."));
  table.add(
      "weight_sqnr_db", tr("Weights"), Sqnr, Usual,
      [](L l) { return l.weights ? Cell(l.weights->error) : Cell(); },
      tr("SQNR of the weights against the reference's."));
  table.columns.push_back({"", tr("Remark"), Text, Brief,
                           [remarks = std::make_shared<std::vector<Cell>>(remarksOf(*all))](int item) {
                             return (*remarks)[item];
                           }});
  table.add(
      "levels_used", tr("Levels"), Count, Full,
      [](L l) {
        return l.levels == 0
                   ? Cell()
                   : Cell(l.levelsUsed)
                         .withHover(tr("{} of {}", formatCount(l.levelsUsed), formatCount(l.levels)));
      },
      tr("How many of the quantizer's levels were used."));
  table.data("levels", [](L l) { return l.levels == 0 ? Cell() : Cell(l.levels); });
  addErrorColumns(table, &LayerResult::accumulated, Full);
  table.add("shape", tr("Shape"), Text, Full, [](L l) { return l.shape; });
  table.add("kernel", tr("Kernel"), Text, Full, [](L l) { return l.kernel; });
  table.add("quantized", tr("Partner"), Name, Full, [all](L l) {
    const std::string& name = all->nameOf(l, Side::Quantized);
    return Cell(name).shownAs(all->tensorNameOf(l, Side::Quantized)).withHover(name);
  });
  table.data("doubtful", [](L l) { return l.doubtful; });
  table.add("match", tr("Match"), Text, Full, [](L l) { return l.reason; });
  table.add("why_not_measured", tr("Why not measured"), Text, Full, [](L l) { return l.whyNotMeasured; });
  return table;
}

Table outputTable(const ComparisonPtr& comparison) {
  using O = const OutputResult&;
  const Comparison* all = comparison.get();
  TableOf table(tr("Outputs"), all->outputs, comparison);
  table.leadsToLayer([](O o) { return o.layer; });
  table.leadsTo([](O o) { return Place{.value = o.values.reference}; });
  table.add("name", tr("Output"), Name, Brief,
            [all](O o) { return nameCell(*all->models.reference, o.values.reference); });
  table.data("reference", [all](O o) { return all->nameOf(o); });
  table.add("sqnr_db", tr("SQNR"), Sqnr, Brief, [](O o) { return o.error; });
  addErrorColumns(table, &OutputResult::error, Usual);
  table.add("top1_agreement", tr("Top-1 agreement"), Share, Brief, [](O o) { return o.top1Agreement; });
  table.add("reference_accuracy", tr("Reference accuracy"), Share, Brief,
            [](O o) { return o.accuracy.reference; });
  table.add("quantized_accuracy", tr("Quantized accuracy"), Share, Brief,
            [](O o) { return o.accuracy.quantized; });
  table.add("why_not_measured", tr("Why not measured"), Name, Brief, [](O o) { return o.whyNotMeasured; });
  return table;
}

Table sampleTable(const ComparisonPtr& comparison) {
  using S = const SampleResult&;
  const Comparison* all = comparison.get();
  TableOf table(tr("Samples"), comparison->samples, comparison);
  table.add("name", tr("Sample"), Name, Brief, [](S s) { return s.name; });
  table.add(
      "sqnr_db", tr("Output SQNR"), Sqnr, Brief, [](S s) { return s.sqnrDb; },
      tr("Of the first output, on this sample alone"));
  table.add("label", tr("Label"), Count, Usual, [all](S s) { return classCell(*all, s.label); });
  for (const Side side : kSides) {
    table.add(
        fmt::format("{}_class", keyOf(side)), titleOf(side), Count, Brief,
        [all, side](S s) { return classCell(*all, s.answer[side]); }, tr("The class with the highest score"));
  }
  table.add("", tr("Answer"), Text, Usual, answerCell);
  table.add("why_left_out", tr("Why left out"), Name, Usual, [](S s) { return s.whyLeftOut; });
  std::ranges::stable_sort(table.items, {}, [&](int item) {
    const double sqnrDb = comparison->samples[item].sqnrDb;
    return std::isnan(sqnrDb) ? std::pair(1, 0.0) : std::pair(0, sqnrDb);
  });
  return table;
}

Table withLayerNames(Table table, std::function<std::string(int)> nameOf) {
  const auto column = std::ranges::find(table.columns, "name", &Column::key);
  if (column == table.columns.end()) return table;
  column->cell = [own = column->cell, nameOf = std::move(nameOf)](int item) {
    std::string name = nameOf(item);
    return name.empty() ? own(item) : own(item).shownAs(std::move(name));
  };
  return table;
}

std::string layerNameOf(const Comparison& comparison, NodeId node) {
  const int layer =
      comparison.layerOfNode.quantized.has(node) ? comparison.layerOfNode.quantized[node] : kNone;
  const bool isOperator = layer != kNone && comparison.layers[layer].mainNode.quantized == node;
  return isOperator ? comparison.shortNameOf(comparison.layers[layer]) : "";
}

Table findingTable(const std::vector<Finding>& findings) {
  using F = const Finding&;
  auto table = tableOfOwn(tr("Findings"), findings);
  table.leadsToLayer([](F f) { return f.layer; });
  table.add("severity", tr("Severity"), Word, Brief,
            [](F f) { return Cell(nameOf(f.severity)).withTone(toneOf(f.severity)); });
  table.add("kind", tr("Kind"), Text, Brief, [](F f) { return nameOf(f.kind); });
  table.data("reference", [](F f) { return f.reference; });
  table.add("title", tr("Finding"), Name, Brief, [](F f) { return f.title; });
  table.data("evidence", [](F f) { return f.evidence; });
  table.data("trial", [](F f) { return f.proof ? f.proof->sentence : ""; });
  table.data("advice", [](F f) { return f.advice; });
  return table;
}

Table unmatchedTable(const ComparisonPtr& comparison) {
  return reasonTable(tr("Nodes without a partner"), comparison->models, comparison->unmatched, Usual);
}

Table refusalTable(const Sided<ModelPtr>& models, const Sided<std::vector<Refusal>>& refusals) {
  return reasonTable(tr("Nodes that cannot run"), models, refusals, Brief);
}

Table differenceTable(const ComparisonPtr& comparison, const layout::Difference& difference) {
  using layout::Change;
  constexpr std::array kWords{trLater("changed"), trLater("removed"), trLater("added"), trLater("fused")};
  std::vector<NodeOfPair> nodes;
  for (const Side side : kSides) {
    for (const NodeId node : difference.changes[side].ids()) {
      const Change change = difference.changes[side][node];
      if (change == Change::Same || (change == Change::Changed && side == Side::Quantized)) continue;
      nodes.push_back(
          {side, node, kWords.at(static_cast<std::size_t>(change)), difference.partners[side][node]});
    }
  }
  auto table = nodeTable(tr("Nodes that differ"), comparison->models, std::move(nodes));
  table.add("change", tr("Change"), Word, Brief, [](const NodeOfPair& n) { return n.reason; });
  table.add("partner", tr("Partner"), Name, Usual,
            [model = comparison->models.quantized](const NodeOfPair& n) {
              return n.partner == kNone ? Cell() : Cell(model->graph().labelOf(n.partner));
            });
  return table;
}

}  // namespace ql
