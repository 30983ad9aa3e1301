#pragma once

#include <compare>
#include <concepts>
#include <functional>
#include <vector>

namespace ql {

/// For any kind of id, and for an index that is a plain int: an optional input that is left out, a value
/// without a producer.
struct NoIndex {
  constexpr operator int() const { return -1; }
};
inline constexpr NoIndex kNone;

/// The number of a thing of one kind. Kinds do not mix with each other or with integers, except that a tag
/// with `using Includes = OtherId` takes ids of that kind under the same numbers.
template <class Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr Id(NoIndex /*none*/) {}
  constexpr explicit Id(std::integral auto index) : index_(static_cast<int>(index)) {}
  template <class Other>
    requires std::same_as<Other, typename Tag::Includes>
  constexpr Id(Other other) : index_(other.index()) {}

  /// Negative for kNone.
  constexpr int index() const { return index_; }

  constexpr auto operator<=>(const Id&) const = default;

 private:
  int index_ = kNone;
};

/// Consecutive ids, for a range-based loop.
template <class Key>
class IdRange {
 public:
  struct Iterator {
    int index;
    int step;

    Key operator*() const { return Key(index); }
    void operator++() { index += step; }
    bool operator==(const Iterator& other) const { return index == other.index; }
  };

  /// From `first` up to, and without, `last`.
  IdRange(Key first, Key last) : IdRange(first.index(), last.index(), 1) {}

  Iterator begin() const { return {first_, step_}; }
  Iterator end() const { return {last_, step_}; }
  IdRange reversed() const { return {last_ - step_, first_ - step_, -step_}; }

 private:
  IdRange(int first, int last, int step) : first_(first), last_(last), step_(step) {}

  int first_;
  int last_;
  int step_;
};

/// A vector that only one kind of id can index.
template <class Key, class T>
class ById : private std::vector<T> {
  using Items = std::vector<T>;

 public:
  using Items::assign, Items::clear, Items::emplace_back, Items::pop_back, Items::push_back;
  using Items::back, Items::begin, Items::empty, Items::end, Items::size;
  using Items::Items;
  using Items::reserve, Items::resize;
  using typename Items::const_iterator, typename Items::iterator, typename Items::value_type;

  typename Items::reference operator[](Key id) { return Items::operator[](id.index()); }
  typename Items::const_reference operator[](Key id) const { return Items::operator[](id.index()); }
  typename Items::const_reference at(Key id) const { return Items::at(id.index()); }

  Key add(T item) {
    push_back(std::move(item));
    return Key(size() - 1);
  }
  /// False for kNone.
  bool has(Key id) const { return id.index() >= 0 && id < nextId(); }
  /// The id that the next item will get.
  Key nextId() const { return Key(size()); }
  /// Of the items that are there now.
  IdRange<Key> ids() const { return {Key(0), nextId()}; }

  bool operator==(const ById&) const = default;
};

}  // namespace ql

template <class Tag>
struct std::hash<ql::Id<Tag>> {  // NOLINT(bugprone-std-namespace-modification): it is for our own type
  std::size_t operator()(ql::Id<Tag> id) const noexcept { return std::hash<int>{}(id.index()); }
};
