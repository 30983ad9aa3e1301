#include <nlohmann/json.hpp>

#include "core/analysis/coverage/coverage.h"
#include "core/report/escape.h"
#include "core/report/json_sections.h"
#include "core/report/model_tables.h"
#include "core/report/text_sections.h"

namespace ql {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// Counts are whole numbers, and a hostile file's may not fit.
std::int64_t whole(double count) { return static_cast<std::int64_t>(std::min(count, 9e18)); }
std::string wholeText(double count) { return std::to_string(whole(count)); }

Json jsonOf(const Tally& tally) {
  return {{"supported", whole(tally.supported)},
          {"unknown", whole(tally.unknown)},
          {"unsupported", whole(tally.unsupported)}};
}

Json summaryOf(const TargetCoverage& result) {
  const Target& target = *result.target;
  return {{"target", target.name},
          {"version", target.version},
          {"source", target.source},
          {"checked", target.wasRun ? "run" : "read"},
          {"verdict", nameOf(result.verdict)},
          {"types", jsonOf(result.types)},
          {"nodes", jsonOf(result.nodes)},
          {"multiply_accumulates", jsonOf(result.work)},
          {"partition_count", result.partitions.size()}};
}

Json labelsOf(const Graph& graph, const std::vector<NodeId>& nodes) {
  Json labels = Json::array();
  for (const NodeId node : nodes) labels.push_back(graph.labelOf(node));
  return labels;
}

std::string blockersText(const Coverage& coverage) {
  std::string text;
  for (const BlockerGroup& group : groupBlockers(coverage)) {
    text += fmt::format("\n{} × {} [{}] {}\n", group.nodes.size(), join(group.ops, ", "),
                        tr(nameOf(group.support)), group.rule);
    if (!group.values.empty()) text += "  " + tr("Found: {}", join(group.values, "; ")) + '\n';
    text += "  " + tr("Nodes: {}", listNodes(*coverage.model, group.nodes)) + '\n';
    if (!group.fix.empty()) text += "  " + group.fix + '\n';
  }
  return text;
}

}  // namespace

std::string listNodes(const OpenModel& model, const std::vector<NodeId>& nodes) {
  constexpr std::size_t kListed = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < nodes.size() && i < kListed; ++i) names.push_back(model.names.ofNode(nodes[i]));
  return nodes.size() > kListed ? tr("{} and {} more", join(names, ", "), nodes.size() - kListed)
                                : join(names, ", ");
}

void addCoverage(Json& root, const Coverage& coverage) {
  const TargetCoverage& result = coverage.chosen();
  const Graph& graph = coverage.model->graph();
  Json operators = Json::array();
  for (const OperatorCoverage& row : result.operators) {
    operators.push_back({{"op", row.op},
                         {"domain", row.domain},
                         {"nodes", whole(row.nodes.total())},
                         {"unsupported", whole(row.nodes.unsupported)},
                         {"unknown", whole(row.nodes.unknown)},
                         {"multiply_accumulates", whole(row.work)}});
  }
  root["operators"] = std::move(operators);
  Json all = summaryOf(result);
  all["file"] = coverage.model->file->path;
  all["headline"] = result.headline;
  all["notes"] = coverage.notes;
  for (const char* list : {"blockers", "partitions", "targets", "slowdowns"}) all[list] = Json::array();
  for (const Blocker& blocker : result.blockers) {
    all["blockers"].push_back({{"node", graph.labelOf(blocker.node)},
                               {"index", blocker.node.index()},
                               {"op", graph.nodes[blocker.node].op},
                               {"verdict", nameOf(blocker.support)},
                               {"rule", blocker.rule},
                               {"value", blocker.value},
                               {"fix", blocker.fix}});
  }
  for (const Partition& partition : result.partitions)
    all["partitions"].push_back(
        {{"on_target", partition.onTarget}, {"nodes", labelsOf(graph, partition.nodes)}});
  for (const TargetCoverage& each : coverage.matrix) all["targets"].push_back(summaryOf(each));
  for (const auto& [kind, nodes, cause, fix] : coverage.slowdowns)
    all["slowdowns"].push_back(
        {{"kind", kind}, {"nodes", labelsOf(graph, nodes)}, {"cause", cause}, {"fix", fix}});
  root["coverage"] = std::move(all);
}

std::string coverageCsv(const Report& report) {
  std::string table = csvRow({"op", "domain", "nodes", "unsupported", "unknown", "multiply_accumulates"});
  for (const OperatorCoverage& row : report.coverage->chosen().operators) {
    table += csvRow({csvText(row.op), csvText(row.domain), wholeText(row.nodes.total()),
                     wholeText(row.nodes.unsupported), wholeText(row.nodes.unknown), wholeText(row.work)});
  }
  return table;
}

std::string blockersCsv(const Report& report) {
  const OpenModel& model = *report.coverage->model;
  std::string table = csvRow({"name", "node", "op", "verdict", "rule", "value", "fix"});
  for (const auto& [node, support, rule, value, fix] : report.coverage->chosen().blockers) {
    table += csvRow({csvText(model.names.ofNode(node)), csvText(model.graph().labelOf(node)),
                     csvText(model.graph().nodes[node].op), nameOf(support), csvText(rule), csvText(value),
                     csvText(fix)});
  }
  return table;
}

std::string slowdownsCsv(const Report& report) {
  const OpenModel& model = *report.coverage->model;
  std::string table = csvRow({"name", "node", "kind", "cause", "fix"});
  for (const auto& [kind, nodes, cause, fix] : report.coverage->slowdowns) {
    for (const NodeId node : nodes) {
      table += csvRow({csvText(model.names.ofNode(node)), csvText(model.graph().labelOf(node)), csvText(kind),
                       csvText(cause), csvText(fix)});
    }
  }
  return table;
}

std::string targetsCsv(const Report& report) {
  std::string table =
      csvRow({"target", "version", "verdict", "nodes", "unsupported", "unknown", "partitions"});
  for (const TargetCoverage& each : report.coverage->matrix) {
    table += csvRow({csvText(each.target->name), csvText(each.target->version), nameOf(each.verdict),
                     wholeText(each.nodes.total()), wholeText(each.nodes.unsupported),
                     wholeText(each.nodes.unknown), std::to_string(each.partitions.size())});
  }
  return table;
}

std::string textOf(const Coverage& coverage) {
  const TargetCoverage& result = coverage.chosen();
  std::string text = result.headline + '\n' + (result.detail.empty() ? "" : result.detail + '\n');
  text += tr("Supported: {} of operator types, {} of nodes, {} of multiply-accumulates ({}).",
             result.types.percent(), result.nodes.percent(), result.work.percent(),
             formatWork(result.work.total())) +
          '\n' + blockersText(coverage);
  Rows targets{
      {tr("target"), tr("verdict"), tr("unsupported"), tr("unknown"), tr("partitions"), tr("version")}};
  for (const TargetCoverage& each : coverage.matrix) {
    targets.push_back({each.target->name, tr(nameOf(each.verdict)), wholeText(each.nodes.unsupported),
                       wholeText(each.nodes.unknown), std::to_string(each.partitions.size()),
                       each.target->version});
  }
  text += textTable(tr("Every target for {} models", nameOf(coverage.model->file->format)), targets,
                    targets.size());
  Rows slow;
  for (const Slowdown& slowdown : coverage.slowdowns)
    slow.push_back(
        {fmt::format("{}: {} {}", listNodes(*coverage.model, slowdown.nodes), slowdown.cause, slowdown.fix)});
  return text + textTable(tr("What slows this model down"), slow) + '\n' + join(coverage.notes, " ") + '\n';
}

}  // namespace ql
