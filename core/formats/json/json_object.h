#pragma once

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/files.h"

namespace ql {

/// Makes an Error of a key that `work` misses, or finds of another type.
void withJsonErrors(const std::function<void()>& work);

/// Parses an object within the limits of size and nesting, and hands it to `use`, withJsonErrors(). Messages
/// do not name the file.
void useJsonObject(std::string_view text, const std::function<void(const nlohmann::json&)>& use);
void useJsonFile(const Path& path, const std::function<void(const nlohmann::json&)>& use);

/// Null if there is no such key.
const nlohmann::json& memberOf(const nlohmann::json& object, const std::string& key);

/// Python writes null for a setting that is left at its default.
template <class T>
T memberOr(const nlohmann::json& object, const std::string& key, T fallback) {
  const nlohmann::json& member = memberOf(object, key);
  if constexpr (std::is_same_v<T, std::int64_t>)
    require(member.is_null() || member.is_number_integer(), "'{}' is not a whole number", key);
  return member.is_null() ? std::move(fallback) : member.get<T>();
}

}  // namespace ql
