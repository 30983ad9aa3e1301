#include "core/analysis/model/scheme.h"
#include "core/report/html/section.h"

namespace ql {

void writeQuantizersSection(HtmlSection& section, const Results& results) {
  const ModelPtr model = results.mainModel();
  if (!results.scheme || model->quantizers.empty()) return;
  section.open("quantizers", tr("Quantizers"));
  section.paragraph(results.scheme->sentence + ' ' + results.scheme->size);
  section.table(quantizerTable(model));
  Table floats = floatLayerTable(model, results.scheme);
  if (results.comparison) {
    floats.layerOf = [&](int item) {
      return results.comparison->layerOfNode.quantized[results.scheme->floatLayers[item].node];
    };
  }
  section.titledTable(floats);
}

void writeNamesSection(HtmlSection& section, const Results& results) {
  if (!results.names) return;
  Table names = layerNameTable(results.names);
  if (names.items.empty()) return;
  if (results.comparison)
    names.layerOf = [&](int node) { return results.comparison->layerOfNode.quantized[NodeId(node)]; };
  section.open("names", tr("Names"));
  section.table(names, {.detail = Detail::Full});
  section.titledTable(markTable(*results.names));
}

}  // namespace ql
