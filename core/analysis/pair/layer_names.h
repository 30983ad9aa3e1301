#pragma once

#include "core/analysis/pair/comparison.h"

namespace ql {

/// Gives each layer its one name. That of its tensor would call a fused Conv after its activation.
void nameLayers(Comparison& comparison);

}  // namespace ql
