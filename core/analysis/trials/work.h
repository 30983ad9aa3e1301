#pragma once

#include "core/match/groups.h"

namespace ql {

/// The multiply-accumulates of a step on one sample, as the probe saw it; 0 for all but products.
double productsOf(const Anatomy& model, StepId id);

/// What a step costs, in multiply-accumulates or their equal. Budgets count in these and not in seconds, so
/// that results do not depend on the machine.
double workOf(const Anatomy& model, StepId id);

}  // namespace ql
