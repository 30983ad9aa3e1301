#include "core/report/html/section.h"

namespace ql {

void writeDeviceSection(HtmlSection& section, const Results& results) {
  const ComparisonPtr& comparison = results.comparison;
  if (!comparison || !comparison->device || !comparison->device->failure.empty()) return;
  section.open("device", tr("Device"));
  section.paragraph(join(deviceSentences(*comparison->device), " "));
  section.titledTable(deviceOutputTable(comparison));
  section.titledTable(deviceLayerTable(comparison));
  section.titledTable(unplacedTable(comparison));
}

}  // namespace ql
