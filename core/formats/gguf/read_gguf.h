#pragma once

#include "core/graph/model.h"

namespace ql {

/// Reads the header, and leaves the weights in the file. Messages do not name it.
Model readGgufModel(const Path& path);

}  // namespace ql
