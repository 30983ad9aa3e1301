#include "core/report/report.h"

namespace ql {

std::string toHtml(const Report& /*report*/) { refuse("HTML reports are not supported"); }

}  // namespace ql
