#pragma once

#include "core/analysis/fixes/fix.h"
#include "core/repair/plain/recipe.h"

namespace ql::repair {

/// False if the fix finds nothing to change. Those of the float graph's constants never do.
bool apply(const Fix& fix, const FloatGraph& graph, Recipe& recipe);

/// What SmallerBlocks makes of these weights' blocks; the same where it has nothing to gain.
std::int64_t smallerBlocksOf(const WeightRecipe& weights);

/// Its rounding can be changed: it is not that of an input or output which holds codes.
bool isFreeToChange(const FloatGraph& graph, const Recipe& recipe, ValueId id);

}  // namespace ql::repair
