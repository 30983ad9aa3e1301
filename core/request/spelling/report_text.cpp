#include <algorithm>

#include "core/base/crew.h"
#include "core/request/spelling/archive.h"

namespace ql {
namespace {

/// A name in a model need not be valid UTF-8.
std::string lineOf(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

bool takesOneLine(const Json& value) {
  const auto isPlain = [](const Json& item) { return item.is_primitive() && !item.is_binary(); };
  return value.is_primitive() || value.empty() || (value.is_array() && std::ranges::all_of(value, isPlain));
}

bool holdsSealed(const Json& value) {
  return value.is_primitive() ? value.is_binary() : std::ranges::any_of(value, holdsSealed);
}

/// Hands `text` to `write`, if there is one, whenever it is long.
void appendIndented(std::string& text, const Json& value, std::size_t depth, const ByteSink& write = {}) {
  constexpr std::size_t kPieceBytes = 256 << 10;
  const auto handOver = [&] {
    if (!write || text.size() < kPieceBytes) return;
    write(text);
    text.clear();
  };
  handOver();
  if (value.is_binary()) {
    text.append(reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size());
    return;
  }
  if (takesOneLine(value)) {
    text += lineOf(value);
    return;
  }
  // Turning numbers into text takes most of the time, and most of them lie in the list of layers.
  std::vector<std::string> items(value.is_array() && depth == 1 && !holdsSealed(value) ? value.size() : 0);
  forEachPiece(std::ssize(items),
               [&](std::int64_t index) { appendIndented(items[index], value[index], depth + 1); });
  text += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    text.append(item == value.begin() ? "\n" : ",\n").append(depth + 1, ' ');
    if (value.is_object()) text += lineOf(item.key()) + ": ";
    if (items.empty()) {
      appendIndented(text, *item, depth + 1, write);
    } else {
      text += items[item - value.begin()];
      handOver();
    }
  }
  text.append("\n").append(depth, ' ') += value.is_array() ? ']' : '}';
}

}  // namespace

void sealIfOneOfMany(Json& item, std::size_t count) {
  constexpr std::size_t kMany = 1000;
  if (count < kMany || !item.is_structured()) return;
  std::string line;
  // An item may hold a long list of its own.
  if (holdsSealed(item)) {
    appendIndented(line, item, 0);
  } else {
    line = lineOf(item);
  }
  item = Json::binary({line.begin(), line.end()});
}

PiecewiseContent reportText(Json document) {
  return [document = std::make_shared<const Json>(std::move(document))](const ByteSink& write) {
    std::string text;
    appendIndented(text, *document, 0, write);
    write(text + '\n');
  };
}

}  // namespace ql
