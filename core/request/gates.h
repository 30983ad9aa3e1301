#pragma once

#include "core/request/results.h"

namespace ql {

/// One sentence for each way in which the results fail their request's gates.
std::vector<std::string> failedGates(const Results& results);

}  // namespace ql
