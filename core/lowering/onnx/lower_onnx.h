#pragma once

#include "core/graph/model.h"
#include "core/runtime/plan.h"

namespace ql {

std::shared_ptr<const Plan> lowerOnnxModel(const Model& model);

}  // namespace ql
