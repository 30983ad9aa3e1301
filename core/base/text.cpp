#include "core/base/text.h"

#include <array>

namespace ql {
namespace {

std::function<std::string(const char*)>& installedTranslator() {
  static std::function<std::string(const char*)> translator;
  return translator;
}

}  // namespace

void setTranslator(std::function<std::string(const char*)> translator) {
  installedTranslator() = std::move(translator);
}

std::string formatTranslated(const char* message, fmt::format_args arguments) {
  const auto& translator = installedTranslator();
  return fmt::vformat(translator ? translator(message) : std::string(message), arguments);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string formatBytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

std::string_view productVersion() { return QUANTLENS_VERSION; }

}  // namespace ql
