#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/checkpoint/demand.h"

namespace ql {

/// Puts a check whose problems and renames are in place into words: what is wrong, why, and what to do.
void explain(const Demand& demand, const Checkpoint& stored, CheckpointCheck& check);

}  // namespace ql
