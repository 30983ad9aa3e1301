#pragma once

#include "core/repair/repair.h"
#include "core/repair/search/pricing.h"

namespace ql::repair {

/// Finds the fixes for a workshop's recipe, and measures what each is worth. They come in the order in which
/// they apply; the first stands for the recipe as it is.
std::vector<Entry> searchFixes(Workshop& workshop, const std::set<FixKind>& allowed, std::int64_t mostBytes,
                               const std::function<bool()>& stopped);

/// The same list for fixes that were chosen already.
std::vector<Entry> accountFor(Workshop& workshop, Fixes fixes, const std::function<bool()>& stopped);

}  // namespace ql::repair
