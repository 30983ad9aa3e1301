#include "core/formats/json/json_object.h"

#include <QFileInfo>

#include "core/base/limits.h"
#include "core/base/memory.h"

namespace ql {
namespace {

/// The parser does not recurse, but copying and printing what it made do.
void requireShallow(std::string_view text) {
  int depth = 0;
  bool inString = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') inString = !inString;
    if (inString) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      require(++depth <= limits::kNesting, "the JSON is nested deeper than the limit of {}",
              limits::kNesting);
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
}

}  // namespace

void withJsonErrors(const std::function<void()>& work) {
  try {
    work();
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail("the JSON is damaged: {}", cause.substr(cause.find(' ') + 1));
  }
}

void useJsonObject(std::string_view text, const std::function<void(const nlohmann::json&)>& use) {
  constexpr std::int64_t kParsedBytesPerByte = 40;
  requireMemory(std::ssize(text) * kParsedBytesPerByte);
  requireShallow(text);
  withJsonErrors([&] {
    const nlohmann::json document = nlohmann::json::parse(text);
    require(document.is_object(), "the JSON is not an object");
    use(document);
  });
}

void useJsonFile(const Path& path, const std::function<void(const nlohmann::json&)>& use) {
  require(QFileInfo(QString::fromStdString(path)).size() <= limits::kMetadataBytes,
          "the file is past the limit of {}", formatBytes(limits::kMetadataBytes));
  useJsonObject(readFile(path).text(), use);
}

const nlohmann::json& memberOf(const nlohmann::json& object, const std::string& key) {
  static const nlohmann::json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

}  // namespace ql
