#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/formats/checkpoint/checkpoint.h"

namespace ql {

/// The changes of scope, and inside names, that pair missing variables with unused ones, whose `partner` it
/// fills in. Where a log is the source, the unused ones include all that did load, and `unusedByLog` has
/// those that the log names. Otherwise it is null.
std::vector<Rename> inferRenames(std::vector<VariableProblem>& problems,
                                 const std::vector<Variable>* unusedByLog);

}  // namespace ql
