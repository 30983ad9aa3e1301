#pragma once

#include "core/analysis/pair/comparison.h"
#include "core/repair/plain/recipe.h"

namespace ql::repair {

/// What the quantized model of a comparison rounds, and how. Throws Unsupported for roundings that a recipe
/// cannot say.
Recipe recipeOf(const FloatGraph& graph, const Comparison& comparison);

/// Eight bits throughout, as a converter would: for a float model alone.
Recipe plainRecipe(const FloatGraph& graph);

/// The fix, with the results of all nodes of its layers as its places.
Fix inFloatGraph(Fix fix, const FloatGraph& graph, const Comparison& comparison);

}  // namespace ql::repair
