#pragma once

#include "core/graph/model.h"

namespace ql {

/// Throws when a function calls itself, or when the model with all calls spelled out would pass
/// the limit on nodes or on nesting. Whoever follows calls afterwards needs no guard of their own.
void checkFunctionCalls(const Model& model);

}  // namespace ql
