#pragma once

#include "core/repair/plain/recipe.h"
#include "core/repair/repair.h"

namespace ql::repair {

std::string headlineOf(const Outcome& outcome, bool wasQuantized);

/// What a user must know before they run a model of that cost in place of the old one.
std::vector<std::string> notesOnUse(const Outcome& outcome, const Cost& cost);

}  // namespace ql::repair
