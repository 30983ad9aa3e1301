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

void appendSealed(std::string& text, const Json& sealed, std::size_t depth) {
  std::string_view rest(reinterpret_cast<const char*>(sealed.get_binary().data()),
                        sealed.get_binary().size());
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    text.append(rest.substr(0, end + 1)).append(depth, ' ');
    rest.remove_prefix(end + 1);
  }
  text += rest;
}

/// Hands `text` to `write`, if there is one, whenever it is long.
void appendIndented(std::string& text, const Json& value, std::size_t depth, const ByteSink& write = {}) {
  constexpr std::size_t kPieceBytes = 256 << 10;
  if (write && text.size() >= kPieceBytes) {
    write(text);
    text.clear();
  }
  if (value.is_binary()) return appendSealed(text, value, depth);
  if (takesOneLine(value)) {
    text += lineOf(value);
    return;
  }
  text += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    text.append(item == value.begin() ? "\n" : ",\n").append(depth + 1, ' ');
    if (value.is_object()) text += lineOf(item.key()) + ": ";
    appendIndented(text, *item, depth + 1, write);
  }
  text.append("\n").append(depth, ' ') += value.is_array() ? ']' : '}';
}

constexpr std::size_t kManyItems = 1000;

/// Each of many takes one line, unless it holds a long list of its own.
Json sealed(const Json& item, std::size_t count) {
  std::string text;
  if (count < kManyItems || holdsSealed(item)) {
    appendIndented(text, item, 0);
  } else {
    text = lineOf(item);
  }
  return Json::binary({text.begin(), text.end()});
}

}  // namespace

void sealIfOneOfMany(Json& item, std::size_t count) {
  if (count >= kManyItems && item.is_structured()) item = sealed(item, count);
}

Json sealedList(std::size_t count, const std::function<Json(std::size_t)>& itemAt) {
  Json::array_t items(count);
  forEachPiece(std::ssize(items), [&](std::int64_t index) { items[index] = sealed(itemAt(index), count); });
  return items;
}

PiecewiseContent reportText(Json document) {
  return [document = std::make_shared<const Json>(std::move(document))](const ByteSink& write) {
    std::string text;
    appendIndented(text, *document, 0, write);
    write(text + '\n');
  };
}

}  // namespace ql
