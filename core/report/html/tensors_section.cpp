#include "core/report/html/section.h"
#include "core/report/tables/tensor_tables.h"

namespace ql {

void writeTensorsSection(HtmlSection& section, const Results& results) {
  if (!results.tensors) return;
  section.open("tensors", tr("Tensors"));
  for (const auto& [severity, text] : results.tensors->remarks)
    severity == Severity::Note ? section.paragraph(text) : section.notice(severity, text);
  section.titledTable(metadataTable(results.tensors));
  section.table(tensorTable(results.tensors), {.mostRows = 1000});
}

}  // namespace ql
