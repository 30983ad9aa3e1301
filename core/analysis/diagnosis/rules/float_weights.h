#pragma once

#include "core/analysis/model/open_model.h"
#include "core/match/data_flow.h"

namespace ql {

/// not-quantized, for a model whose products' weights are all or mostly float32.
std::optional<Finding> floatWeightsFinding(const OpenModel& model, const DataFlow& flow);

}  // namespace ql
