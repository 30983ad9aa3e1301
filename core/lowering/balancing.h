#pragma once

#include "core/runtime/plan.h"

namespace ql {

/// Ends the name of the constant by which a repair evens out the channels that products read. No structure
/// tells its Mul from a norm's gain, which is a layer's own work.
constexpr std::string_view kBalanceSuffix = "_balance_factors";

/// Makes each such Mul, and the rounding after it, part of the products that read them: as a rounding at run
/// time is, they are then no layer.
void markBalancing(Plan& plan);

}  // namespace ql
