#pragma once

#include "core/graph/model.h"
#include "core/runtime/plan.h"

namespace ql {

std::shared_ptr<const Plan> lowerTfLite(const Model& model);

/// The builtin and custom operators that have a lowering, in alphabetical order.
std::vector<std::string> tfLiteOperators();

}  // namespace ql
