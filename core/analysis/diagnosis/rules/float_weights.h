#pragma once

#include "core/analysis/model/open_model.h"

namespace ql {

/// not-quantized, for a model whose products' weights are all or mostly float32.
std::optional<Finding> floatWeightsFinding(const OpenModel& model);

}  // namespace ql
