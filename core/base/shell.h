#pragma once

#include <string>
#include <string_view>

namespace ql {

/// One argument for a POSIX shell.
std::string quoteForShell(std::string_view argument);

}  // namespace ql
