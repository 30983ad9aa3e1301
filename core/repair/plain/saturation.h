#pragma once

#include "core/runtime/plan.h"
#include "core/stats/range_choice.h"

namespace ql::repair {

/// The range beyond which a value makes no difference to what is computed from it, as a SiLU gives 0 for all
/// that is far below 0. It is found by running the readers, so any spelling of an activation is known.
Range feltRangeOf(const Plan& plan, ValueId value);

}  // namespace ql::repair
