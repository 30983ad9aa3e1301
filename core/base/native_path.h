#pragma once

#include <filesystem>

#include "core/base/files.h"

namespace ql {

// A Path is UTF-8. On Windows, the standard library takes a plain string for something else.

inline std::filesystem::path nativePathOf(const Path& path) {
  return std::u8string(path.begin(), path.end());
}

inline Path pathFrom(const std::filesystem::path& native) {
  const std::u8string text = native.generic_u8string();
  return {text.begin(), text.end()};
}

}  // namespace ql
