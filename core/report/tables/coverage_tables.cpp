#include <algorithm>

#include "core/analysis/coverage/coverage.h"
#include "core/report/tables/cells.h"
#include "core/report/tables/tables.h"

namespace ql {
namespace {

using enum Unit;
using enum Detail;

/// Zero stays quiet.
Cell alarmCell(double count, Tone tone) {
  return Cell(wholeCount(count)).withTone(count > 0 ? tone : Tone::Plain);
}

Cell supportedCell(const Tally& tally) {
  const double share = tally.total() > 0 ? tally.supported / tally.total() : 0;
  Cell cell = Cell(share).shownAs(tally.percent());
  cell.bars = {{share, Tone::Good}};
  return cell;
}

Cell supportCell(Support support) { return Cell(nameOf(support)).withTone(toneOf(support)); }

Cell nodeListCell(const OpenModel& model, const std::vector<NodeId>& nodes) {
  std::vector<std::string> labels;
  labels.reserve(nodes.size());
  for (const NodeId node : nodes) labels.push_back(model.graph().labelOf(node));
  return Cell(std::move(labels)).shownAs(listNodes(model, nodes));
}

}  // namespace

std::string listNodes(const OpenModel& model, const std::vector<NodeId>& nodes) {
  constexpr std::size_t kListed = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < nodes.size() && i < kListed; ++i) names.push_back(model.names.ofNode(nodes[i]));
  return nodes.size() > kListed ? tr("{} and {} more", join(names, ", "), nodes.size() - kListed)
                                : join(names, ", ");
}

Table coveredOperatorTable(const CoveragePtr& coverage) {
  using O = const OperatorCoverage&;
  const auto& operators = coverage->chosen().operators;
  double most = 1;
  for (O o : operators) most = std::max(most, o.nodes.total());
  TableOf table(tr("Operators"), operators, coverage);
  table.add("op", tr("Operator"), Text, Brief, [](O o) { return Cell(o.op).withHover(o.domain); });
  table.data("domain", [](O o) { return o.domain; });
  table.add("nodes", tr("Nodes"), Count, Brief, [](O o) { return wholeCount(o.nodes.total()); });
  table.add("unsupported", tr("Unsupported"), Count, Brief,
            [](O o) { return alarmCell(o.nodes.unsupported, Tone::Danger); });
  table.add("unknown", tr("Unknown"), Count, Brief,
            [](O o) { return alarmCell(o.nodes.unknown, Tone::Warning); });
  table.add("multiply_accumulates", tr("MACs"), Count, Usual,
            [](O o) { return Cell(wholeCount(o.work)).shownAs(o.work > 0 ? formatWork(o.work) : ""); });
  table.add("", tr("Nodes by verdict"), Name, Usual, [most](O o) {
    Cell cell;
    cell.order = o.nodes.total();
    for (const auto& [count, tone] : {std::pair(o.nodes.unsupported, Tone::Danger),
                                      {o.nodes.unknown, Tone::Warning},
                                      {o.nodes.supported, Tone::Good}}) {
      if (count > 0) cell.bars.push_back({count / most, tone});
    }
    return cell;
  });
  return table;
}

Table blockerTable(const CoveragePtr& coverage) {
  using B = const Blocker&;
  TableOf table(tr("Blockers"), coverage->chosen().blockers, coverage);
  addNodeColumns(table, coverage->model.get());
  table.add("verdict", tr("Verdict"), Word, Brief, [](B b) { return supportCell(b.support); });
  table.add("rule", tr("Rule"), Name, Brief, [](B b) { return b.rule; });
  table.add("value", tr("Found"), Name, Usual, [](B b) { return b.value; });
  table.add("fix", tr("Way out"), Name, Full, [](B b) { return b.fix; });
  table.data("index", [](B b) { return b.node.index(); });
  return table;
}

Table partitionTable(const CoveragePtr& coverage) {
  using P = const Partition&;
  const Coverage* all = coverage.get();
  TableOf table(tr("Partitions"), all->chosen().partitions, coverage);
  table.columns.push_back({"partition", tr("Partition"), Count, Brief, [](int item) { return item + 1; }});
  table.add("on_target", tr("Runs on"), Flag, Brief, [all](P p) {
    return Cell(p.onTarget).shownAs(p.onTarget ? all->chosen().target->title : tr("a fallback"));
  });
  table.add("size", tr("Size"), Count, Brief, [](P p) { return p.nodes.size(); });
  table.add("nodes", tr("Nodes"), Name, Brief, [all](P p) { return nodeListCell(*all->model, p.nodes); });
  return table;
}

Table targetTable(const CoveragePtr& coverage) {
  using T = const TargetCoverage&;
  TableOf table(tr("Every target for {} models", nameOf(coverage->model->file->format)), coverage->matrix,
                coverage);
  table.leadingKeys = "target version verdict nodes unsupported unknown partitions";
  table.add("target", tr("Target"), Text, Brief,
            [](T t) { return Cell(t.target->name).withHover(t.target->source); });
  table.add("title", tr("Name"), Name, Full, [](T t) { return t.target->title; });
  table.add("verdict", tr("Verdict"), Word, Brief, [](T t) { return supportCell(t.verdict); });
  table.data("nodes", [](T t) { return wholeCount(t.nodes.total()); });
  table.add("unsupported", tr("Unsupported"), Count, Brief,
            [](T t) { return alarmCell(t.nodes.unsupported, Tone::Danger); });
  table.add("unknown", tr("Unknown"), Count, Brief,
            [](T t) { return alarmCell(t.nodes.unknown, Tone::Warning); });
  table.add("supported_node_share", tr("Nodes"), Share, Usual, [](T t) { return supportedCell(t.nodes); });
  table.add("supported_work_share", tr("MACs"), Share, Usual, [](T t) { return supportedCell(t.work); });
  table.add("partitions", tr("Partitions"), Count, Brief, [](T t) { return t.partitions.size(); });
  table.add("version", tr("Version"), Text, Brief, [](T t) { return t.target->version; });
  table.add("checked", tr("Checked"), Word, Brief,
            [](T t) { return Cell(t.target->wasRun ? trLater("run") : trLater("read")); });
  return table;
}

Table slowdownTable(const CoveragePtr& coverage) {
  using S = const Slowdown&;
  TableOf table(tr("What slows this model down"), coverage->slowdowns, coverage);
  table.data("kind", [](S s) { return s.kind; });
  table.add("nodes", tr("Nodes"), Name, Brief,
            [model = coverage->model](S s) { return nodeListCell(*model, s.nodes); });
  table.add("cause", tr("Cause"), Name, Brief, [](S s) { return s.cause; });
  table.add("fix", tr("Way out"), Name, Full, [](S s) { return s.fix; });
  return table;
}

Table slowNodeTable(const CoveragePtr& coverage) {
  struct Row {
    NodeId node;
    int slowdown;
  };
  std::vector<Row> rows;
  for (int index = 0; index < coverage->slowdowns.size(); ++index) {
    for (const NodeId node : coverage->slowdowns[index].nodes) rows.push_back({node, index});
  }
  const Table whole = slowdownTable(coverage);
  auto table = tableOfOwn(whole.title, std::move(rows), coverage);
  table.leadingKeys = "name node kind cause fix";
  addNodeColumns(table, coverage->model.get());
  for (const Column& column : whole.columns) {
    if (column.key != "nodes")
      table.data(column.key, [column](const Row& row) { return column.cell(row.slowdown); });
  }
  return table;
}

}  // namespace ql
