#include "core/formats/json/json_file.h"

#include <cctype>
#include <charconv>

#include "core/base/limits.h"
#include "core/base/memory.h"

namespace ql {
namespace {

constexpr std::int64_t kParsedJsonBytesPerByte = 12;

/// Quotes the words for numbers that JSON lacks, and checks the nesting on the way.
std::string withNonFiniteQuoted(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  int depth = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    const char first = text[start];
    end = start + 1;
    if (first == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    } else if (first == '-' || std::isalpha(static_cast<unsigned char>(first)) != 0) {
      while (end < text.size() && std::isalpha(static_cast<unsigned char>(text[end])) != 0) ++end;
    }
    if (first == '[' || first == '{') ++depth;
    if (first == ']' || first == '}') --depth;
    require(depth <= limits::kNesting, "the JSON is nested past the limit of {}", limits::kNesting);
    const std::string_view token = text.substr(start, end - start);
    const std::string_view word = first == '-' ? token.substr(1) : token;
    const bool quoted = word == "nan" || word == "NaN" || word == "inf" || word == "Infinity";
    if (quoted) strict += '"';
    strict += token;
    if (quoted) strict += '"';
  }
  return strict;
}

void flattenNumbers(const ForeignJson& value, std::span<const std::int64_t> shape,
                    std::vector<float>& numbers) {
  if (shape.empty()) return numbers.push_back(static_cast<float>(jsonNumber(value)));
  require(value.is_array() && value.size() == shape[0], "the lists of numbers differ in length");
  for (const ForeignJson& item : value) flattenNumbers(item, shape.subspan(1), numbers);
}

}  // namespace

char jsonOpeningOf(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return first != std::string_view::npos && (text[first] == '{' || text[first] == '[') ? text[first] : '\0';
}

ForeignJson parseForeignJson(std::string_view text) {
  requireMemory(std::ssize(text) * kParsedJsonBytesPerByte);
  ForeignJson document = ForeignJson::parse(withNonFiniteQuoted(text), nullptr, false);
  require(!document.is_discarded(), "this JSON file is damaged or cut short");
  return document;
}

double jsonNumber(const ForeignJson& value) {
  if (!value.is_string()) return value.get<double>();
  const auto& text = value.get_ref<const std::string&>();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && end == text.data() + text.size(), "'{}' is not a number", text);
  return number;
}

Tensor jsonNumbers(const ForeignJson& value) {
  Shape shape;
  for (const ForeignJson* level = &value; level->is_array(); level = &level->front()) {
    shape.push_back(static_cast<std::int64_t>(level->size()));
    if (level->empty()) break;
  }
  std::vector<float> numbers;
  flattenNumbers(value, shape, numbers);
  return Tensor::of(shape, numbers);
}

}  // namespace ql
