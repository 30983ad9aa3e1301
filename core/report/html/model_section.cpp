#include "core/report/html/section.h"

namespace ql {
namespace {

void addEnds(HtmlTable& table, const Graph& graph, const std::vector<ValueId>& ends,
             const std::string& kind) {
  for (const ValueId id : ends) {
    const Value& value = graph.values[id];
    table.rows.push_back({kind, value.name, std::string(value.type ? nameOf(*value.type) : ""),
                          value.shape ? formatShape(*value.shape) : ""});
  }
}

}  // namespace

void writeModelSection(HtmlSection& section, const Report& report) {
  if (!report.model || report.comparison) return;
  const Model& file = *report.model->file;
  const Graph& graph = *file.graph;
  section.open("model", tr("Model"));
  section.facts({{tr("Format"), std::string(nameOf(file.format))},
                 {tr("Written by"), file.producer},
                 {tr("Size"), formatBytes(file.fileBytes)},
                 {tr("Nodes"), std::to_string(graph.nodes.size())},
                 {tr("Quantizers"), std::to_string(report.model->quantizers.size())}});

  HtmlTable ends{.columns = {tr("Kind"), tr("Name"), tr("Type"), tr("Shape")}};
  addEnds(ends, graph, graph.inputs, tr("Input"));
  addEnds(ends, graph, graph.outputs, tr("Output"));
  section.heading(tr("Inputs and outputs"));
  section.table(ends);

  HtmlTable operators{.columns = {tr("Operator"), tr("Nodes")}};
  for (const auto& [op, count] : countOperators(graph))
    operators.rows.push_back({op, HtmlCell::count(count)});
  section.heading(tr("Operators"));
  section.table(operators);
}

}  // namespace ql
