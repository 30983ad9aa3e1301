#include "core/graph/token_inputs.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

bool namesAny(std::string_view name, std::initializer_list<std::string_view> words) {
  const auto lower = [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); };
  return std::ranges::any_of(
      words, [&](std::string_view word) { return !std::ranges::search(name, word, {}, lower).empty(); });
}

bool holdsTokens(const Value& input) {
  if (roleByName(input.name) != InputRole::Other || !input.type) return false;
  if (namesAny(input.name, {"embeds"})) return input.shape && input.shape->size() == 3;
  const bool isList = !input.shape || input.shape->size() == 2 ||
                      (input.shape->size() == 1 && input.shape->front().length != 1);
  return isInteger(*input.type) && infoOf(*input.type).bits >= 32 && isList;
}

std::int64_t batchAxisOf(const DeclaredShape& shape) {
  const auto named =
      std::ranges::find_if(shape, [](const Dimension& axis) { return namesAny(axis.name, {"batch"}); });
  if (named != shape.end()) return named - shape.begin();
  // Some caches stack keys on values, in front of the batch.
  return shape.size() == 5 && shape[0].length == 2 ? 1 : 0;
}

Shape emptyCacheShape(const Value& input, std::int64_t batch) {
  Shape shape;
  bool hasLength = false;
  for (const Dimension& axis : *input.shape) {
    const bool isBatch = std::ssize(shape) == batchAxisOf(*input.shape);
    const bool isLength = axis.length < 0 && !isBatch;
    require(!isLength || !hasLength,
            "the model does not say what shape its cache '{}' has. Give it as an array", input.name);
    hasLength = hasLength || isLength;
    shape.push_back(axis.length >= 0 ? axis.length : (isBatch ? batch : 0));
  }
  return shape;
}

/// The free axes are the batch, at most one for heads, and then the length.
Shape shapeOverTokens(const Value& input, std::int64_t batch, std::int64_t length) {
  if (!input.shape) return {batch, length};
  const std::size_t rank = input.shape->size();
  Shape shape;
  for (const Dimension& axis : *input.shape) {
    const bool isBatch = rank > 1 && std::ssize(shape) == batchAxisOf(*input.shape);
    const bool isHeads = rank == 4 && shape.size() == 1;
    shape.push_back(axis.length >= 0 ? axis.length : (isBatch ? batch : (isHeads ? 1 : length)));
  }
  return shape;
}

Tensor maskOver(const Value& input, const Shape& shape, std::int64_t length) {
  const DType type = input.type.value_or(DType::Int64);
  // A longer mask also covers a cache of fixed size, and exporters do not agree on which end that is.
  require(shape.back() == length,
          "the mask '{}' covers {} positions, and there are {} tokens. Give it as an array", input.name,
          shape.back(), length);
  return Tensor::filled(type, shape, namesAny(input.name, {"key_padding"}) ? 0 : 1);
}

Tensor countingAlongLastAxis(DType type, const Shape& shape) {
  Tensor positions(DType::Int64, shape);
  const std::span<std::int64_t> values = positions.mutableValues<std::int64_t>();
  for (std::int64_t at = 0; at < positions.size(); ++at) values[at] = at % shape.back();
  return cast(positions, type);
}

}  // namespace

InputRole roleByName(std::string_view name) {
  using enum InputRole;
  if (namesAny(name, {"use_cache"})) return CacheSwitch;
  if (namesAny(name, {"seqlens_k"})) return LastPosition;
  if (namesAny(name, {"total_seq"})) return TotalLength;
  if (namesAny(name, {"past_seq"})) return PastLength;
  if (namesAny(name, {"mask"})) return Mask;
  if (namesAny(name, {"position", "input_pos"})) return Positions;
  if (namesAny(name, {"token_type", "segment_id", "type_ids"})) return TokenTypes;
  return namesAny(name, {"past", "cache"}) ? Cache : Other;
}

InputRole roleOf(const Value& input) {
  using enum InputRole;
  const InputRole role = roleByName(input.name);
  if (!input.type || !input.unusable.empty()) return Other;
  const std::size_t rank = input.shape ? input.shape->size() : 2;
  bool suits = !isFloat(*input.type) && (!input.shape || rank <= 2);
  // Whether a mask with an axis for queries is causal, or added, cannot be told from outside.
  if (role == Mask) suits = rank == 1 || rank == 2;
  if (role == Positions || role == TokenTypes) suits = isInteger(*input.type) && rank >= 1 && rank <= 3;
  if (role == Cache) suits = rank >= 3;
  return suits ? role : Other;
}

ValueId tokenInputOf(const Graph& graph) {
  ValueId found = kNone;
  for (const ValueId id : graph.inputs) {
    if (!holdsTokens(graph.values[id])) continue;
    if (namesAny(graph.values[id].name, {"input_ids", "token"})) return id;
    if (found == kNone) found = id;
  }
  return found;
}

ValueId tokenInputFor(const Graph& graph, const Value& input) {
  const auto ofDecoder = std::ranges::find_if(graph.inputs, [&](ValueId id) {
    return holdsTokens(graph.values[id]) && namesAny(graph.values[id].name, {"decoder"});
  });
  if (ofDecoder != graph.inputs.end() && namesAny(input.name, {"decoder"})) return *ofDecoder;
  if (roleOf(input) != InputRole::Mask) return tokenInputOf(graph);
  const auto named = [&](std::string_view word) {
    const auto found = std::ranges::find_if(graph.inputs, [&](ValueId id) {
      return roleByName(graph.values[id].name) == InputRole::Other && namesAny(graph.values[id].name, {word});
    });
    return found == graph.inputs.end() ? kNone : *found;
  };
  if (namesAny(input.name, {"encoder"}) && named("encoder") != kNone) return named("encoder");
  return tokenInputOf(graph) != kNone ? tokenInputOf(graph) : named("input_values");
}

Tensor filledInput(const Value& input, const Shape& tokens) {
  using enum InputRole;
  require(!tokens.empty(), "the input '{}' cannot be worked out from a single token", input.name);
  const std::int64_t batch = tokens.size() > 1 ? tokens[0] : 1;
  const std::int64_t length = tokens[tokens.size() > 1 ? 1 : 0];
  const InputRole role = roleOf(input);
  if (role == Cache) return Tensor::zeros(*input.type, emptyCacheShape(input, batch));
  const Shape overTokens = shapeOverTokens(input, batch, length);
  if (role == Mask) return maskOver(input, overTokens, length);
  if (role == Positions) return countingAlongLastAxis(*input.type, overTokens);
  if (role == TokenTypes) return Tensor::zeros(*input.type, overTokens);
  Shape shape;
  for (const Dimension& axis : input.shape.value_or(DeclaredShape(1)))
    shape.push_back(axis.length >= 0 ? axis.length : (role == LastPosition && shape.empty() ? batch : 1));
  const std::int64_t value = role == TotalLength ? length : (role == LastPosition ? length - 1 : 0);
  return Tensor::filled(*input.type, shape, static_cast<double>(value));
}

std::string describeFilling(const std::vector<const Value*>& inputs) {
  using enum InputRole;
  std::set<InputRole> roles;
  for (const Value* input : inputs) roles.insert(std::min(roleOf(*input), Cache));
  std::vector<std::string> parts;
  if (roles.contains(Mask)) parts.push_back(tr("a mask of ones"));
  if (roles.contains(Positions)) parts.push_back(tr("positions counted from 0"));
  if (roles.contains(TokenTypes)) parts.push_back(tr("token types of 0"));
  if (roles.contains(Cache)) parts.push_back(tr("an empty cache"));
  if (parts.size() < 2) return join(parts, "");
  const std::string last = parts.back();
  parts.pop_back();
  return tr("{} and {}", join(parts, ", "), last);
}

}  // namespace ql
