#pragma once

#include "core/graph/model.h"
#include "core/runtime/plan.h"

namespace ql {

/// Runs nothing but small constant folds, and does not fail: what cannot run is in Plan::refusals().
std::shared_ptr<const Plan> lowerModel(const Model& model);

}  // namespace ql
