#include "core/analysis/coverage/fact.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.h"

namespace ql {
namespace {

using Kind = Fact::Kind;

Truth truthOf(bool holds) { return holds ? Truth::True : Truth::False; }
Truth negated(Truth truth) { return static_cast<Truth>(2 - static_cast<int>(truth)); }

Truth same(const Fact& left, const Fact& right) {
  if (left.kind == Kind::Unknown || right.kind == Kind::Unknown) return Truth::Unknown;
  if (left.kind != right.kind || left.items.size() != right.items.size()) return Truth::False;
  if (left.kind == Kind::Text) return truthOf(left.text == right.text);
  // Files hold float32, and nobody writes 0.1 with all of its digits.
  constexpr double kFloatSlack = 1e-7;
  if (left.kind != Kind::List)
    return truthOf(std::abs(left.number - right.number) <=
                   std::min(0.25, kFloatSlack * std::abs(left.number)));
  Truth all = Truth::True;
  for (std::size_t i = 0; i < left.items.size(); ++i)
    all = std::min(all, same(left.items[i], right.items[i]));
  return all;
}

Truth isAmong(const Fact& needle, const Fact& choices) {
  if (choices.kind != Kind::List) return same(needle, choices);
  const bool tuples = !choices.items.empty() && choices.items[0].kind == Kind::List;
  if (needle.kind == Kind::List && !tuples) {
    Truth all = Truth::True;
    for (const Fact& item : needle.items) all = std::min(all, isAmong(item, choices));
    return all;
  }
  Truth any = Truth::False;
  for (const Fact& choice : choices.items) any = std::max(any, same(needle, choice));
  return any;
}

Fact applyToNumbers(std::string_view op, double left, double right) {
  if (op == "<") return Fact::truth(left < right);
  if (op == "<=") return Fact::truth(left <= right);
  if (op == ">") return Fact::truth(left > right);
  if (op == ">=") return Fact::truth(left >= right);
  if (op == "+") return Fact::of(left + right);
  if (op == "-") return Fact::of(left - right);
  if (op == "*") return Fact::of(left * right);
  return right == 0 ? Fact{} : Fact::of(left / right);
}

void flatten(const Fact& fact, std::vector<Fact>& into) {
  if (fact.kind != Kind::List) into.push_back(fact);
  for (const Fact& item : fact.items) flatten(item, into);
}

}  // namespace

Truth truthOf(const Fact& fact) {
  if (fact.kind == Kind::Number) return truthOf(fact.number != 0);
  if (fact.kind != Kind::List) return Truth::Unknown;
  Truth all = Truth::True;
  for (const Fact& item : fact.items) all = std::min(all, truthOf(item));
  return all;
}

Fact factOf(Truth truth) { return truth == Truth::Unknown ? Fact{} : Fact::truth(truth == Truth::True); }

std::string formatFact(const Fact& fact) {
  if (fact.kind == Kind::Unknown) return tr("not known");
  if (fact.kind != Kind::List) return fact.text.empty() ? fmt::format("{:.8g}", fact.number) : fact.text;
  if (fact.items.empty()) return tr("none");
  constexpr std::size_t kListed = 8;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < fact.items.size() && i < kListed; ++i)
    parts.push_back(formatFact(fact.items[i]));
  if (fact.items.size() > kListed) parts.emplace_back("…");
  return parts.size() == 1 ? parts[0] : "[" + join(parts, ", ") + "]";
}

Fact applyOperator(std::string_view op, const Fact& left, const Fact& right) {
  if (op == "and") return factOf(std::min(truthOf(left), truthOf(right)));
  if (op == "or") return factOf(std::max(truthOf(left), truthOf(right)));
  if (op == "in") return factOf(isAmong(left, right));
  if (op == "!=") return factOf(negated(truthOf(applyOperator("==", left, right))));
  const bool leftList = left.kind == Kind::List;
  const bool rightList = right.kind == Kind::List;
  if (op == "==" && leftList == rightList) return factOf(same(left, right));
  if (leftList || rightList) {
    if (leftList && rightList && left.items.size() != right.items.size()) return {};
    Fact each = Fact::list();
    for (std::size_t i = 0; i < (leftList ? left : right).items.size(); ++i)
      each.items.push_back(
          applyOperator(op, leftList ? left.items[i] : left, rightList ? right.items[i] : right));
    return each;
  }
  if (left.kind != Kind::Number || right.kind != Kind::Number) return {};
  return applyToNumbers(op, left.number, right.number);
}

bool isListFunction(std::string_view name) {
  return name == "count" || name == "min" || name == "max" || name == "product" || name == "ceil" ||
         name == "any";
}

Fact applyListFunction(std::string_view name, const Fact& argument) {
  if (name == "not") return factOf(negated(truthOf(argument)));
  std::vector<Fact> items;
  flatten(argument, items);
  if (name == "any") {
    Truth any = Truth::False;
    for (const Fact& item : items) any = std::max(any, truthOf(item));
    return factOf(any);
  }
  std::vector<double> numbers;
  for (const Fact& item : items) {
    if (item.kind == Kind::Unknown || (item.kind != Kind::Number && name != "count")) return {};
    numbers.push_back(name == "ceil" ? std::ceil(item.number) : item.number);
  }
  if (name == "count") return Fact::of(static_cast<double>(numbers.size()));
  if (name == "product")
    return Fact::of(std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies{}));
  if (numbers.empty()) return Fact::list();
  if (name == "ceil") return numbers.size() == 1 ? Fact::of(numbers[0]) : Fact::listOf(numbers);
  return Fact::of(name == "min" ? std::ranges::min(numbers) : std::ranges::max(numbers));
}

}  // namespace ql
