#include "core/analysis/diagnosis/finding.h"

#include "core/base/text.h"

namespace ql {

const char* nameOf(Severity severity) {
  if (severity == Severity::Error) return trLater("error");
  return severity == Severity::Warning ? trLater("warning") : trLater("note");
}

}  // namespace ql
