#pragma once

#include "views/state/open_files.h"

namespace ql {

/// Moves everything but models out of `added.unsorted`, to where it belongs: checkpoints, training logs,
/// inputs and labels. Throws if that leaves a choice, or a checkpoint or log cannot be read.
void sortByContent(OpenRequest& added, const InputOptions& currentInputs);

}  // namespace ql
