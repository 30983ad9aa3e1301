#pragma once

#include "views/state/opening.h"

namespace ql {

/// What is open after a request that holds a saved comparison, or a model that the open one lacks.
/// Nothing for any other request.
std::optional<Opened> openSaved(const OpenRequest& request, const OpenFiles& current, Progress& progress);

}  // namespace ql
