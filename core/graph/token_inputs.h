#pragma once

#include "core/graph/graph.h"

/// What a language model takes besides its tokens, and can be worked out from them.
namespace ql {

enum class InputRole : std::uint8_t {
  Other,
  Mask,
  Positions,
  TokenTypes,
  Cache,
  CacheSwitch,  ///< Chooses between a first step and one that reads the cache.
  PastLength,
  TotalLength,
  LastPosition,
};

/// By the words that exporters use. It serves for the name of an array too.
InputRole roleByName(std::string_view name);
/// Other, unless the type and shape suit the name.
InputRole roleOf(const Value& input);

/// The input that holds the tokens or their embeddings, as [batch, length, ...]; or kNone.
ValueId tokenInputOf(const Graph& graph);
/// The same for an input with a role: a speech or translation model has tokens for its decoder too.
ValueId tokenInputFor(const Graph& graph, const Value& input);

/// For the first step on tokens of that shape, with nothing hidden. The input must have a role.
Tensor filledInput(const Value& input, const Shape& tokens);

/// "a mask of ones and an empty cache".
std::string describeFilling(const std::vector<const Value*>& inputs);

}  // namespace ql
