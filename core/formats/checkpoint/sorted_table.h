#pragma once

#include <functional>

#include "core/base/files.h"

/// LevelDB's table, which TensorFlow uses for a checkpoint's index.
namespace ql {

bool isSortedTable(const Path& file);

/// Calls `visit(key, value)` in the order of the keys, for as long as it returns true. Checks the checksums.
void readSortedTable(const Path& file, const std::function<bool(std::string_view, std::string_view)>& visit);

}  // namespace ql
