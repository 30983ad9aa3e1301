#pragma once

#include "core/graph/model.h"

namespace ql {

bool looksLikeTfLite(const Path& path);

/// Reads the first subgraph, which is the one that the interpreter runs, and those that it calls.
Model readTfLite(const Path& path);

}  // namespace ql
