#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ql {

/// What an expression of a target file gives. Something that is absent is the empty list, and truth is a
/// number.
struct Fact {
  enum class Kind : std::uint8_t { Unknown, Number, Text, Tensor, List };
  Kind kind = Kind::Unknown;
  double number = 0;  ///< For a tensor, its slot.
  std::string text;
  std::vector<Fact> items;

  static Fact of(double number) { return {.kind = Kind::Number, .number = number}; }
  static Fact of(std::string_view text) { return {.kind = Kind::Text, .text = std::string(text)}; }
  /// Shown as "true" or "false".
  static Fact truth(bool holds) { return {Kind::Number, holds ? 1.0 : 0.0, holds ? "true" : "false"}; }
  static Fact list(std::vector<Fact> items = {}) { return {.kind = Kind::List, .items = std::move(items)}; }
  template <class Range>
  static Fact listOf(const Range& range) {
    Fact fact = list();
    for (const auto& item : range) fact.items.push_back(of(item));
    return fact;
  }
};

enum class Truth : std::uint8_t { False, Unknown, True };

/// A list is true when all its items are.
Truth truthOf(const Fact& fact);
Fact factOf(Truth truth);
/// Long lists are cut short.
std::string formatFact(const Fact& fact);

/// `op` is an operator of the rule language with two operands.
Fact applyOperator(std::string_view op, const Fact& left, const Fact& right);
bool isListFunction(std::string_view name);
Fact applyListFunction(std::string_view name, const Fact& argument);

}  // namespace ql
