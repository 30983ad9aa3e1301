#pragma once

#include "core/analysis/pair/measure.h"

namespace ql {

/// Gathers suspects from local evidence, and tries each one's repair. Most harmful first.
std::vector<Finding> diagnose(const PreparedPair& pair, const Measurements& measurements,
                              const Comparison& comparison, Progress& progress);

}  // namespace ql
