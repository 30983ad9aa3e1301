#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"

namespace ql {

/// The changes of scope that pair missing variables with unused ones, whose `partner` it fills in.
/// With `unusedMayHaveLoaded`, the unused ones include all that did load, as when a log is the source.
std::vector<Rename> inferRenames(std::vector<VariableProblem>& problems, bool unusedMayHaveLoaded);

}  // namespace ql
