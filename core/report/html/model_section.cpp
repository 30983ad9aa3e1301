#include "core/report/html/section.h"

namespace ql {

void writeModelSection(HtmlSection& section, const Results& results) {
  if (!results.model || results.comparison) return;
  const Model& file = *results.model->file;
  const Graph& graph = *file.graph;
  section.open("model", tr("Model"));
  if (const auto notes = results.notes(); !notes.empty()) section.notice(Severity::Note, join(notes, " "));
  section.facts({{tr("Format"), std::string(nameOf(file.format))},
                 {tr("Written by"), file.producer},
                 {tr("Size"), formatBytes(file.fileBytes)},
                 {tr("Nodes"), std::to_string(graph.nodes.size())},
                 {tr("Quantizers"), std::to_string(results.model->quantizers.size())}});

  section.titledTable(interfaceTable(results.model));
  section.titledTable(operatorTable(results.model));
}

}  // namespace ql
