#pragma once

#include <filesystem>

#include "core/base/files.h"
#include "core/base/native_path.h"

namespace ql {

/// A pipe or a device: it is written to, and never replaced.
inline bool isStream(const Path& path) {
  std::error_code absent;
  return std::filesystem::is_other(nativePathOf(path), absent);
}

}  // namespace ql
