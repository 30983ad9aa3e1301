#pragma once

#include "core/graph/model.h"
#include "core/runtime/plan.h"

namespace ql {

std::shared_ptr<const Plan> lowerTensorFlow(const Model& model);

/// The operators that have a lowering, in alphabetical order.
std::vector<std::string> tensorFlowOperators();

}  // namespace ql
