#include <algorithm>

#include "core/request/spelling/archive.h"

namespace ql {
namespace {

/// A name in a model need not be valid UTF-8.
std::string lineOf(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

bool takesOneLine(const Json& value) {
  const auto isPlain = [](const Json& item) { return item.is_primitive() && !item.is_binary(); };
  return value.is_primitive() || value.empty() || (value.is_array() && std::ranges::all_of(value, isPlain));
}

std::size_t sealedBytesIn(const Json& value) {
  if (value.is_primitive()) return value.is_binary() ? value.get_binary().size() : 0;
  std::size_t bytes = 0;
  for (const Json& item : value) bytes += sealedBytesIn(item);
  return bytes;
}

void appendIndented(std::string& text, const Json& value, std::size_t depth) {
  if (value.is_binary()) {
    text.append(reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size());
    return;
  }
  if (takesOneLine(value)) {
    text += lineOf(value);
    return;
  }
  text += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    text.append(item == value.begin() ? "\n" : ",\n").append(depth + 1, ' ');
    if (value.is_object()) text += lineOf(item.key()) + ": ";
    appendIndented(text, *item, depth + 1);
  }
  text.append("\n").append(depth, ' ') += value.is_array() ? ']' : '}';
}

}  // namespace

void sealIfOneOfMany(Json& item, std::size_t count) {
  constexpr std::size_t kMany = 1000;
  if (count < kMany || !item.is_structured()) return;
  std::string line;
  // An item may hold a long list of its own.
  if (sealedBytesIn(item) > 0) {
    appendIndented(line, item, 0);
  } else {
    line = lineOf(item);
  }
  item = Json::binary({line.begin(), line.end()});
}

std::string reportText(const Json& document) {
  std::string text;
  // Growing would hold the text twice. Pages that stay untouched cost nothing.
  text.reserve(sealedBytesIn(document) * 5 / 4);
  appendIndented(text, document, 0);
  text += '\n';
  return text;
}

}  // namespace ql
