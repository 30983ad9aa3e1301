#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// Looks an English message up in a catalogue. Install it once, before any worker starts.
void setTranslator(std::function<std::string(const char*)> translator);

std::string formatTranslated(const char* message, fmt::format_args arguments);

/// A sentence for the user, in their language, with fmt's {} placeholders filled in.
/// The message must be a literal, so that it can be extracted for translation.
template <class... Args>
std::string tr(const char* message, const Args&... arguments) {
  return formatTranslated(message, fmt::make_format_args(arguments...));
}

/// Marks a literal in a table for translation; pass it through tr() where it is shown.
constexpr const char* trLater(const char* message) { return message; }

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "512 B", "1.5 KiB", "44.6 MiB".
std::string formatBytes(std::int64_t bytes);

std::string_view productVersion();

}  // namespace ql
