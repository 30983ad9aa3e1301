#pragma once

#include "core/graph/model.h"
#include "core/runtime/plan.h"

namespace ql {

/// For the graphs that core/formats/decoder builds.
std::shared_ptr<const Plan> lowerDecoder(const Model& model);

}  // namespace ql
