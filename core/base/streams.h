#pragma once

#include <filesystem>

#include "core/base/files.h"

namespace ql {

/// A pipe or a device: it is written to, and never replaced.
inline bool isStream(const Path& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent);
}

}  // namespace ql
