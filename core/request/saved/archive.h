#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/id.h"

namespace ql {

/// One place in a JSON document, which is either written from a value or read into it. So one description
/// serves both ways. Reading checks every type and range, and an Error names the place.
class Archive {
 public:
  enum class Way : std::uint8_t { Write, Read };
  Archive(nlohmann::json& json, Way way) : json_(json), way_(way) {}

  bool reading() const { return way_ == Way::Read; }
  /// A key that is absent reads as null.
  Archive operator[](const char* key) const;
  /// Throws unless `holds`.
  void check(bool holds) const;

  void flag(bool& value) const;
  /// Any bytes: those that are not UTF-8 are spelled {"hex": ...}.
  void text(std::string& value) const;
  /// With "nan", "inf" and "-inf".
  void number(double& value) const;
  void whole(std::int64_t& value, std::int64_t lowest = 0, std::int64_t highest = INT64_MAX) const;
  void whole(int& value, int lowest, int highest) const;
  void index(int& value, std::size_t count) const;
  /// Null stands for a negative one.
  void indexOrNone(int& value, std::size_t count) const;
  template <class Tag>
  void index(Id<Tag>& id, std::size_t count) const {
    int value = id.index();
    index(value, count);
    id = Id<Tag>(value);
  }
  template <class Tag>
  void indexOrNone(Id<Tag>& id, std::size_t count) const {
    int value = id.index();
    indexOrNone(value, count);
    id = Id<Tag>(value);
  }

  void texts(std::vector<std::string>& values) const;
  void numbers(std::vector<double>& values) const;
  void wholes(std::vector<std::int64_t>& values, std::int64_t highest = INT64_MAX) const;
  /// Of plain indices or of ids.
  template <class Index>
  void indices(std::vector<Index>& values, std::size_t count) const {
    list(values, [&](const Archive& item, Index& value) { item.index(value, count); });
  }
  void namedWholes(std::map<std::string, std::int64_t>& values, std::int64_t lowest) const;

  template <class Enum>
  struct Word {
    Enum value;
    const char* word;
  };
  template <class Enum, std::size_t Count>
  void word(Enum& value, const Word<Enum> (&words)[Count]) const {
    std::string spelled;
    for (const Word<Enum>& each : words) {
      if (each.value == value) spelled = each.word;
    }
    text(spelled);
    for (const Word<Enum>& each : words) {
      if (spelled != each.word) continue;
      value = each.value;
      return;
    }
    check(false);
  }

  /// Calls `describe(archive, item)` for each.
  template <class Items, class Describe>
  void list(Items& items, const Describe& describe) const {
    // Growing item by item keeps a long list of nothing from taking much memory.
    for (std::size_t index = 0, count = length(items.size()); index < count; ++index)
      describe(at(index), reading() ? items.emplace_back() : items.begin()[index]);
  }

  template <class Item, class Describe>
  void optional(std::optional<Item>& item, const Describe& describe) const {
    if (!present(item.has_value())) return;
    if (reading()) item = Item{};
    describe(*this, *item);
  }

  /// Whether there is anything here; when writing, `given`.
  bool present(bool given) const;
  /// Of the list that is here; when writing, `given`.
  std::size_t length(std::size_t given) const;
  Archive at(std::size_t index) const;

 private:
  Archive(nlohmann::json& json, const Archive& parent, const char* key, std::size_t index)
      : json_(json), way_(parent.way_), parent_(&parent), key_(key), index_(index) {}
  std::string place() const;

  nlohmann::json& json_;
  Way way_;
  const Archive* parent_ = nullptr;  ///< It must outlive this one.
  const char* key_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace ql
