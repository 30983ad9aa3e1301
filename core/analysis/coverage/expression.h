#pragma once

#include <cstdint>
#include <map>

#include "core/analysis/coverage/fact.h"

namespace ql {

class NodeFacts;

/// A condition or value in a target file. docs/manual/targets.md has the language.
struct Expression {
  enum class Kind : std::uint8_t { Literal, List, Name, Field, Index, Attribute, Function, Operator };
  Kind kind = Kind::Literal;
  std::string word;  ///< The name, field, function or operator.
  std::vector<Expression> operands;
  Fact literal;
  std::string source;  ///< As it was written.
};

using Parameters = std::map<std::string, Fact>;

/// Throws an Error that names the column of a mistake.
Expression parseExpression(std::string_view source, const Parameters& parameters);

Fact evaluate(const Expression& expression, const NodeFacts& node);
/// What the expression reads from the node: "input[0].type = float32, input[1].type = int8".
std::string describeOperands(const Expression& expression, const NodeFacts& node);

}  // namespace ql
