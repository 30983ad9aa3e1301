#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace ql {
namespace {

std::function<std::string(const char*)>& installedTranslator() {
  static std::function<std::string(const char*)> translator;
  return translator;
}

/// A message has one form. After a count of 1, these nouns lose their last letters, and a verb follows suit.
constexpr std::string_view kPlurals[]{
    "samples",    "more layers", "layers",  "levels",    "nodes",   "values",    "channels",
    "repairs",    "schemes",     "images",  "sounds",    "tensors", "variables", "windows",
    "tokens",     "boxes",       "cases",   "positions", "inputs",  "outputs",   "operators",
    "partitions", "rows",        "classes", "labels",    "bytes",   "quantizers"};
constexpr std::pair<std::string_view, std::string_view> kVerbs[]{
    {" are ", " is "},     {" were ", " was "},   {" have ", " has "}, {" do ", " does "},
    {" fall ", " falls "}, {" keep ", " keeps "}, {" lie ", " lies "}};

void makeSingular(std::string& message, std::size_t start, std::string_view noun) {
  const std::size_t end = start + noun.size();
  for (const auto& [plural, singular] : kVerbs) {
    if (std::string_view(message).substr(end).starts_with(plural))
      message.replace(end, plural.size(), singular);
  }
  const std::size_t ending = noun.ends_with("xes") || noun.ends_with("sses") ? 2 : 1;
  message.erase(end - ending, ending);
}

/// It changes the message and not its arguments, so text from a file stays as it is.
std::string withSingulars(std::string message, fmt::format_args arguments) {
  int argument = 0;
  for (std::size_t open = message.find('{'); open != std::string::npos; open = message.find('{', open)) {
    const std::size_t end = message.find('}', open) + 1;
    if (end == 0 || (message[open + 1] != '}' && message[open + 1] != ':')) break;
    const std::string field = fmt::format("{{{}{}", argument++, message.substr(open + 1, end - open - 1));
    const std::string_view rest = std::string_view(message).substr(end);
    const auto* noun = std::ranges::find_if(kPlurals, [&](std::string_view each) {
      return rest.starts_with(' ') && rest.substr(1).starts_with(each);
    });
    if (noun != std::end(kPlurals) && fmt::vformat(field, arguments) == "1")
      makeSingular(message, end + 1, *noun);
    open = end;
  }
  return message;
}

}  // namespace

void setTranslator(std::function<std::string(const char*)> translator) {
  installedTranslator() = std::move(translator);
}

std::string formatTranslated(const char* message, fmt::format_args arguments) {
  const auto& translator = installedTranslator();
  return fmt::vformat(withSingulars(translator ? translator(message) : message, arguments), arguments);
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
