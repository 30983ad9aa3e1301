#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ql {

enum class Shell : std::uint8_t { Posix, PowerShell };

#ifdef _WIN32
constexpr Shell kShellHere = Shell::PowerShell;
#else
constexpr Shell kShellHere = Shell::Posix;
#endif

/// One argument.
std::string quoteForShell(std::string_view argument, Shell shell = kShellHere);

}  // namespace ql
