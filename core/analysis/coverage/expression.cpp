#include "core/analysis/coverage/expression.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "core/analysis/coverage/node_facts.h"
#include "core/base/limits.h"

namespace ql {
namespace {

/// With the limit on nesting, this bounds the depth of every recursion over an expression.
constexpr std::size_t kLongestExpression = 4000;

/// From the loosest to the tightest. "not" stands between "and" and the comparisons.
const std::vector<std::vector<std::string_view>> kOperators{
    {"or"}, {"and"}, {"==", "!=", "<=", ">=", "<", ">", "in"}, {"+", "-"}, {"*", "/"}};
constexpr std::size_t kComparisons = 2;

bool isWordLetter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class Parser {
 public:
  Parser(std::string_view source, const Parameters& parameters) : source_(source), parameters_(parameters) {}

  Expression parse() {
    require(source_.size() <= kLongestExpression, "an expression may have at most {} characters",
            kLongestExpression);
    Expression expression = binary(0);
    require(position() == source_.size(), "column {}: an operator or the end is expected", at_ + 1);
    return expression;
  }

 private:
  std::size_t position() {
    at_ = std::min(source_.find_first_not_of(" \t\r\n", at_), source_.size());
    return at_;
  }

  bool accept(std::string_view token) {
    const std::string_view rest = source_.substr(position());
    if (!rest.starts_with(token)) return false;
    if (isWordLetter(token[0]) && rest.size() > token.size() && isWordLetter(rest[token.size()]))
      return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail("column {}: '{}' is expected", at_ + 1, token);
  }

  std::string word() {
    const std::size_t start = position();
    while (at_ < source_.size() && isWordLetter(source_[at_])) ++at_;
    require(at_ > start, "column {}: a value is expected", start + 1);
    return std::string(source_.substr(start, at_ - start));
  }

  Expression make(Expression::Kind kind, std::string_view name, std::size_t start,
                  std::vector<Expression> operands = {}) const {
    std::string_view text = source_.substr(start, at_ - start);
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    return {kind,
            std::string(name),
            std::move(operands),
            {},
            kind == Expression::Kind::Operator ? "" : std::string(text)};
  }

  static std::vector<Expression> both(Expression first, Expression second) {
    std::vector<Expression> operands;
    operands.push_back(std::move(first));
    operands.push_back(std::move(second));
    return operands;
  }

  Expression nested(std::size_t level = 0) {
    require(++depth_ <= limits::kNesting, "column {}: nested more than {} deep", at_ + 1, limits::kNesting);
    Expression expression = binary(level);
    --depth_;
    return expression;
  }

  Expression binary(std::size_t level) {
    if (level == kOperators.size()) return postfix();
    const std::size_t start = position();
    if (level == kComparisons && accept("not"))
      return make(Expression::Kind::Function, "not", start, {nested(level)});
    Expression left = binary(level + 1);
    const auto& operators = kOperators[level];
    for (int chained = 0;; ++chained) {
      const auto op = std::ranges::find_if(operators, [&](std::string_view token) { return accept(token); });
      if (op == operators.end()) return left;
      require(level != kComparisons || chained == 0, "column {}: join two comparisons with 'and'", at_);
      left = make(Expression::Kind::Operator, *op, start, both(std::move(left), binary(level + 1)));
    }
  }

  Expression postfix() {
    const std::size_t start = position();
    Expression expression = primary();
    for (int steps = 0;; ++steps) {
      require(steps <= limits::kNesting, "column {}: nested more than {} deep", at_ + 1, limits::kNesting);
      if (accept(".")) {
        const std::string field = word();
        require(NodeFacts::hasField(field), "column {}: a tensor has no '{}'", at_ - field.size() + 1, field);
        expression = make(Expression::Kind::Field, field, start, {expression});
      } else if (accept("[")) {
        Expression index = nested();
        expect("]");
        expression = make(Expression::Kind::Index, "", start, both(std::move(expression), std::move(index)));
      } else {
        return expression;
      }
    }
  }

  std::vector<Expression> listUntil(std::string_view end) {
    std::vector<Expression> items;
    if (accept(end)) return items;
    do {
      items.push_back(nested());
    } while (accept(","));
    expect(end);
    return items;
  }

  Expression primary() {
    const std::size_t start = position();
    if (accept("(")) {
      Expression inner = nested();
      expect(")");
      return inner;
    }
    if (accept("[")) return make(Expression::Kind::List, "", start, listUntil("]"));
    if (accept("'")) {
      const std::size_t end = source_.find('\'', at_);
      require(end != std::string_view::npos, "column {}: this quote is never closed", start + 1);
      at_ = end + 1;
      return {.literal = Fact::of(source_.substr(start + 1, end - start - 1))};
    }
    if (start < source_.size() &&
        (std::isdigit(static_cast<unsigned char>(source_[start])) != 0 || source_[start] == '-')) {
      double number = 0;
      const auto [end, error] =
          std::from_chars(source_.data() + start, source_.data() + source_.size(), number);
      require(error == std::errc{}, "column {}: a number is expected", start + 1);
      at_ = end - source_.data();
      return {.literal = Fact::of(number)};
    }
    const std::string name = word();
    return accept("(") ? call(name, start) : named(name, start);
  }

  Expression call(const std::string& name, std::size_t start) {
    std::vector<Expression> arguments = listUntil(")");
    if (name == "attr") {
      require(!arguments.empty() && arguments.size() <= 2 && arguments[0].literal.kind == Fact::Kind::Text,
              "column {}: attr takes a name in quotes and, if you like, a default", start + 1);
      Expression attribute = make(Expression::Kind::Attribute, arguments[0].literal.text, start, arguments);
      attribute.source = attribute.word;
      return attribute;
    }
    require(isListFunction(name), "column {}: there is no function '{}'", start + 1, name);
    require(arguments.size() == 1, "column {}: {} takes one argument", start + 1, name);
    return make(Expression::Kind::Function, name, start, std::move(arguments));
  }

  Expression named(const std::string& name, std::size_t start) const {
    if (const auto found = parameters_.find(name); found != parameters_.end())
      return {.literal = found->second};
    if (name == "true" || name == "false") return {.literal = Fact::truth(name == "true")};
    if (name == "unknown") return {};
    require(NodeFacts::hasName(name),
            "column {}: '{}' is neither a fact nor a parameter; text goes in single quotes", start + 1, name);
    return make(Expression::Kind::Name, name, start);
  }

  std::string_view source_;
  const Parameters& parameters_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

Fact fieldOf(const Fact& owner, const std::string& field, const NodeFacts& node) {
  if (owner.kind == Fact::Kind::Tensor) return node.field(SlotId(static_cast<int>(owner.number)), field);
  if (owner.kind != Fact::Kind::List) return {};
  Fact each = Fact::list();
  for (const Fact& item : owner.items) each.items.push_back(fieldOf(item, field, node));
  return each;
}

Fact itemOf(const Fact& list, const Fact& index) {
  if (list.kind != Fact::Kind::List || index.kind != Fact::Kind::Number) return {};
  const auto size = static_cast<double>(list.items.size());
  const double at = index.number < 0 ? index.number + size : index.number;
  return at >= 0 && at < size ? list.items[static_cast<std::size_t>(at)] : Fact::list();
}

void collectOperands(const Expression& expression, const NodeFacts& node, std::vector<std::string>& into) {
  if (expression.kind == Expression::Kind::Literal) return;
  const bool transparent = expression.word == "not" || expression.word == "any" || expression.word == "ceil";
  if (expression.kind == Expression::Kind::List || expression.kind == Expression::Kind::Operator ||
      (expression.kind == Expression::Kind::Function && transparent)) {
    for (const Expression& operand : expression.operands) collectOperands(operand, node, into);
    return;
  }
  std::string line = expression.source + " = " + formatFact(evaluate(expression, node));
  if (std::ranges::find(into, line) == into.end()) into.push_back(std::move(line));
}

}  // namespace

Expression parseExpression(std::string_view source, const Parameters& parameters) {
  return Parser(source, parameters).parse();
}

Fact evaluate(const Expression& expression, const NodeFacts& node) {
  const auto operand = [&](std::size_t index) { return evaluate(expression.operands[index], node); };
  switch (expression.kind) {
    case Expression::Kind::Literal:
      return expression.literal;
    case Expression::Kind::List: {
      Fact list = Fact::list();
      for (const Expression& item : expression.operands) list.items.push_back(evaluate(item, node));
      return list;
    }
    case Expression::Kind::Name:
      return node.named(expression.word);
    case Expression::Kind::Field:
      return fieldOf(operand(0), expression.word, node);
    case Expression::Kind::Index:
      return itemOf(operand(0), operand(1));
    case Expression::Kind::Attribute:
      if (std::optional<Fact> given = node.attribute(expression.word)) return *given;
      return expression.operands.size() > 1 ? operand(1) : Fact::list();
    case Expression::Kind::Function:
      return applyListFunction(expression.word, operand(0));
    case Expression::Kind::Operator:
      return applyOperator(expression.word, operand(0), operand(1));
  }
  return {};
}

std::string describeOperands(const Expression& expression, const NodeFacts& node) {
  std::vector<std::string> lines;
  collectOperands(expression, node, lines);
  return join(lines, ", ");
}

}  // namespace ql
