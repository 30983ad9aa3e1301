#pragma once

#include "core/base/files.h"

namespace ql {

/// A text file that a person saved, as UTF-8 with "\n" at the end of each line. It must be UTF-8, or say by
/// a byte order mark what it is. Messages name the line, but not the file.
std::string readPlainText(const Path& path);

}  // namespace ql
