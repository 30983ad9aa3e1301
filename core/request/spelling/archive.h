#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/base/id.h"
#include "core/base/piecewise_file.h"

namespace ql {

/// What reports and saved files are written as. Keys keep their order.
using Json = nlohmann::ordered_json;

/// A document takes many times the memory of its text. So in a report, an item of a long list is replaced by
/// its text as soon as it is complete, held as a binary value. Only reportText() can write that.
void sealIfOneOfMany(Json& item, std::size_t count);
/// A list whose items are made and sealed on the crew's threads, in any order.
Json sealedList(std::size_t count, const std::function<Json(std::size_t)>& itemAt);
/// Indented, with each list of plain values and each sealed item on one line.
PiecewiseContent reportText(Json document);

/// One place in a JSON document, which is either written from a value or read into it. So one description
/// serves the report, saving and reading. Reading checks every type and range, and an Error names the place.
class Archive {
 public:
  enum class Way : std::uint8_t {
    Report,  ///< For scripts: a figure that is not finite is null.
    Save,    ///< Loses nothing.
    Read,
  };

  Archive(Json& json, Way way) : written_(&json), way_(way) {}
  /// Not an ordered one, which would take quadratic time over a file with very many keys.
  explicit Archive(const nlohmann::json& json) : read_(&json), way_(Way::Read) {}

  bool reading() const { return way_ == Way::Read; }
  /// False for a report, which leaves out what only serves reading the results back.
  bool stores() const { return way_ != Way::Report; }

  /// A key that is absent reads as null. When writing, the place holds until a key is added beside it.
  Archive operator[](std::string key) const;
  /// Throws unless `holds`.
  void check(bool holds) const;

  /// For what follows from other keys: it is written, and not read.
  void tell(Json value) const;

  void flag(bool& value) const;
  /// Any bytes: those that are not UTF-8 are saved as {"hex": ...}.
  void text(std::string& value) const;
  /// Left out when empty.
  void textIfAny(const char* key, std::string& value) const;
  /// Saved with "nan", "inf" and "-inf".
  void number(double& value) const;
  /// Keeps its value when the file has none.
  void numberIfAny(double& value) const;
  void whole(std::int64_t& value, std::int64_t lowest = 0, std::int64_t highest = INT64_MAX) const;
  void whole(int& value, int lowest, int highest) const;
  /// Null stands for `none`.
  void wholeOr(std::int64_t none, std::int64_t& value, std::int64_t lowest = 0) const;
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
  /// `words` holds items like Word.
  template <class Enum, class Words>
  void word(Enum& value, const Words& words) const {
    std::string spelled;
    for (const auto& each : words) {
      if (each.value == value) spelled = each.word;
    }
    text(spelled);
    for (const auto& each : words) {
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
    for (std::size_t index = 0, count = length(items.size()); index < count; ++index) {
      describe(at(index), reading() ? items.emplace_back() : items.begin()[index]);
      if (!stores()) sealIfOneOfMany((*written_)[index], count);
    }
  }

  /// The same for large items that can be described in any order. A report takes them out of `items`.
  template <class Items, class Describe>
  void listOfLarge(Items& items, const Describe& describe) const {
    if (stores()) return list(items, describe);
    tell(sealedList(items.size(), [&](std::size_t index) {
      Json json;
      auto item = std::move(items[index]);
      describe(Archive(json, way_), item);
      return json;
    }));
  }

  /// Of a std::optional or a Boxed.
  template <template <class> class Optional, class Item, class Describe>
  void optional(Optional<Item>& item, const Describe& describe) const {
    if (!present(static_cast<bool>(item))) return;
    if (reading()) item = Item{};
    describe(*this, *item);
  }

  /// Whether there is anything here; when writing, `given`.
  bool present(bool given) const;
  /// Of the list that is here; when writing, `given`.
  std::size_t length(std::size_t given) const;
  Archive at(std::size_t index) const;

 private:
  std::string place() const;

  Json* written_ = nullptr;
  const nlohmann::json* read_ = nullptr;
  Way way_;
  const Archive* parent_ = nullptr;  ///< It must outlive this one.
  std::string key_;
  std::size_t index_ = 0;
};

}  // namespace ql
