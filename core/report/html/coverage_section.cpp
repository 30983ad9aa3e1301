#include "core/analysis/coverage/coverage.h"
#include "core/report/html/section.h"
#include "core/report/model_tables.h"

namespace ql {
namespace {

HtmlCell countOf(double count) { return HtmlCell::number(count, fmt::format("{:.0f}", count)); }

HtmlCell shareOf(const Tally& tally) {
  return HtmlCell::number(tally.supported / tally.total(), tally.percent());
}

HtmlCell barOf(const Tally& nodes, double most) {
  constexpr double kWidth = 240;
  HtmlCell cell = HtmlCell::number(nodes.total(), "");
  cell.markup = fmt::format(R"(<svg width="{}" height="12" aria-hidden="true">)", kWidth);
  double x = 0;
  for (const auto& [count, color] :
       {std::pair(nodes.unsupported, "#d1453b"), {nodes.unknown, "#d9a21b"}, {nodes.supported, "#3f9b66"}}) {
    const double width = kWidth * count / most;
    if (count > 0)
      cell.markup +=
          fmt::format(R"(<rect x="{:.1f}" width="{:.1f}" height="12" fill="{}"/>)", x, width, color);
    x += width;
  }
  cell.markup += "</svg>";
  return cell;
}

HtmlTable operatorTable(const TargetCoverage& result) {
  HtmlTable table{
      {tr("Operator"), tr("Nodes"), tr("Unsupported"), tr("Unknown"), tr("MACs"), tr("Nodes by verdict")}};
  double most = 1;
  for (const OperatorCoverage& row : result.operators) most = std::max(most, row.nodes.total());
  for (const auto& [op, domain, nodes, work] : result.operators) {
    table.rows.push_back({{op, domain},
                          countOf(nodes.total()),
                          countOf(nodes.unsupported),
                          countOf(nodes.unknown),
                          HtmlCell::number(work, work > 0 ? formatWork(work) : ""),
                          barOf(nodes, most)});
  }
  return table;
}

HtmlTable targetTable(const Coverage& coverage) {
  HtmlTable table{{tr("Target"), tr("Version"), tr("Verdict"), tr("Unsupported"), tr("Unknown"), tr("Nodes"),
                   tr("MACs"), tr("Partitions")}};
  for (const TargetCoverage& each : coverage.matrix) {
    table.rows.push_back({{each.target->title, each.target->source},
                          each.target->version,
                          tr(nameOf(each.verdict)),
                          countOf(each.nodes.unsupported),
                          countOf(each.nodes.unknown),
                          shareOf(each.nodes),
                          shareOf(each.work),
                          HtmlCell::count(std::ssize(each.partitions))});
  }
  return table;
}

void addTable(HtmlSection& section, const std::string& heading, const HtmlTable& table) {
  if (!table.rows.empty()) section.heading(heading);
  section.table(table);
}

}  // namespace

void writeCoverageSection(HtmlSection& section, const Report& report) {
  if (!report.coverage) return;
  const Coverage& coverage = *report.coverage;
  const TargetCoverage& result = coverage.chosen();
  const OpenModel& model = *coverage.model;
  section.open("coverage", tr("Coverage"));
  const Severity atBest = result.verdict == Support::Unknown ? Severity::Warning : Severity::Note;
  section.notice(result.verdict == Support::Unsupported ? Severity::Error : atBest,
                 result.headline + ' ' + result.detail);
  section.facts(
      {{tr("Operator types"), result.types.percent()},
       {tr("Nodes"), result.nodes.percent()},
       {tr("Multiply-accumulates"), tr("{} of {}", result.work.percent(), formatWork(result.work.total()))},
       {tr("Version"), result.target->version},
       {tr("Source"), result.target->source}});
  section.paragraph(join(coverage.notes, " "));

  HtmlTable blockers{{tr("Node"), tr("Operator"), tr("Verdict"), tr("Rule"), tr("Found"), tr("Way out")}};
  for (const auto& [node, support, rule, value, fix] : result.blockers) {
    blockers.rows.push_back({{model.names.ofNode(node), model.graph().labelOf(node)},
                             model.graph().nodes[node].op,
                             tr(nameOf(support)),
                             rule,
                             value,
                             fix});
  }
  addTable(section, tr("Blockers"), blockers);
  addTable(section, tr("Operators"), operatorTable(result));
  HtmlTable partitions{{tr("Partition"), tr("Runs on"), tr("Size"), tr("Nodes")}};
  for (const Partition& partition : result.partitions) {
    partitions.rows.push_back({HtmlCell::count(std::ssize(partitions.rows) + 1),
                               partition.onTarget ? result.target->title : tr("a fallback"),
                               HtmlCell::count(std::ssize(partition.nodes)),
                               listNodes(model, partition.nodes)});
  }
  if (result.partitions.size() > 1) addTable(section, tr("Partitions"), partitions);
  addTable(section, tr("All targets"), targetTable(coverage));
  HtmlTable slowdowns{{tr("Nodes"), tr("Cause"), tr("Way out")}};
  for (const Slowdown& slowdown : coverage.slowdowns)
    slowdowns.rows.push_back({listNodes(model, slowdown.nodes), slowdown.cause, slowdown.fix});
  addTable(section, tr("Slowdowns"), slowdowns);
}

}  // namespace ql
