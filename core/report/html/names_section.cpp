#include <map>

#include "core/analysis/model/scheme.h"
#include "core/report/html/section.h"
#include "core/report/model_tables.h"

namespace ql {
namespace {

HtmlCell nodeCell(const Report& report, NodeId node) {
  const OpenModel& model = *mainModelOf(report);
  return HtmlCell::link(report.comparison ? report.comparison->layerOfNode.quantized[node] : kNone,
                        model.names.ofNode(node), model.graph().labelOf(node));
}

std::vector<HtmlCell> rowOf(const OpenModel& model, const Quantizer& quantizer) {
  const Quantization& quantization = quantizer.quantization;
  std::string range;
  std::vector<std::string> traits;
  if (quantization.scale) {
    const auto [lowest, highest] = quantization.range();
    range = tr("{:.4g} to {:.4g}", lowest, highest);
    if (quantizer.symmetric()) traits.push_back(tr("symmetric"));
    if (quantizer.powerOfTwo()) traits.push_back(tr("power of two"));
  }
  if (quantizer.dynamic) traits.push_back(tr("dynamic"));
  if (quantizer.doesNothing()) traits.push_back(tr("does nothing"));
  return {{shortNameOf(model, quantizer), fullNameOf(model, quantizer)},
          tr(keyOf(quantizer.subject)),
          {quantizer.badge(), quantizer.spelling},
          quantizer.formula(),
          range,
          join(traits, ", "),
          tr(tieOf(quantizer))};
}

}  // namespace

void writeQuantizersSection(HtmlSection& section, const Report& report) {
  const ModelPtr model = mainModelOf(report);
  if (!model || model->quantizers.empty()) return;
  const QuantizationScheme scheme = describeScheme(*model, referenceOf(report));
  section.open("quantizers", tr("Quantizers"));
  section.paragraph(scheme.sentence + ' ' + scheme.size);
  HtmlTable table{
      {tr("Tensor"), tr("Rounds"), tr("Type"), tr("Formula"), tr("Range"), tr("Traits"), tr("Ties")}};
  for (const Quantizer& quantizer : model->quantizers) table.rows.push_back(rowOf(*model, quantizer));
  section.table(table);
  if (scheme.floatLayers.empty()) return;
  section.heading(tr("Layers left in float"));
  HtmlTable floats{{tr("Node"), tr("Operator"), tr("Why")}};
  for (const auto& [node, reason] : scheme.floatLayers)
    floats.rows.push_back({nodeCell(report, node), model->graph().nodes[node].op, reason});
  section.table(floats);
}

void writeNamesSection(HtmlSection& section, const Report& report) {
  if (!mainModelOf(report)) return;
  const NameOrigins names = nameOriginsOf(report);
  const Graph& graph = names.model->graph();
  HtmlTable table{
      {tr("Name"), tr("Operator"), tr("Original operators, in order"), tr("Not part of this layer")}};
  HtmlTable marks{{tr("Mark"), tr("Added by"), tr("Meaning")}};
  std::map<std::pair<const char*, const char*>, bool> explained;
  for (const NodeId id : graph.nodes.ids()) {
    const NodeOrigins& node = names.nodes[id];
    for (const auto& [text, tool, meaning] : node.marks) {
      if (explained.try_emplace({tool, meaning}).second)
        marks.rows.push_back({text, std::string(tool), tr(meaning)});
    }
    if (isHelperNode(names, id)) continue;
    table.rows.push_back({nodeCell(report, id), graph.nodes[id].op,
                          join(originNames(node, Origin::Kind::Operator), " → "),
                          join(originNames(node, Origin::Kind::Foreign), ", ")});
  }
  if (table.rows.empty()) return;
  section.open("names", tr("Names"));
  section.table(table);
  if (!marks.rows.empty()) section.heading(tr("What tools added"));
  section.table(marks);
}

}  // namespace ql
