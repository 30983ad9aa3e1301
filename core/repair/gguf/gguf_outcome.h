#pragma once

#include "core/repair/repair.h"

namespace ql::repair {

/// repairGguf() as one of repairModel()'s ways: each raised tensor is a fix.
Outcome outcomeForGguf(std::shared_ptr<const Comparison> before, const Samples& samples,
                       const Options& options, Progress& progress);

}  // namespace ql::repair
