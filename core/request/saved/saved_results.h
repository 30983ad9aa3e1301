#pragma once

#include "core/request/saved/saved_comparison.h"
#include "core/request/spelling/archive.h"

namespace ql {

/// The part of the format that holds the outlines, the figures and the findings. `saved.models` come first.
void archiveResults(const Archive& root, SavedComparison& saved);

}  // namespace ql
