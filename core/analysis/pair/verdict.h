#pragma once

#include "core/analysis/pair/comparison.h"

namespace ql {

/// Sums up a comparison whose findings are in place.
Verdict verdictOn(const Comparison& comparison);

}  // namespace ql
