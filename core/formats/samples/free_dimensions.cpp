#include "core/formats/samples/free_dimensions.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"

namespace ql {
namespace {

constexpr std::int64_t kImageSide = 224;
constexpr std::int64_t kSequenceLength = 16;
constexpr std::int64_t kFrames = 128;
constexpr std::int64_t kAudioSamples = 16000;
constexpr std::int64_t kLongestDimension = INT32_MAX;

bool isBatch(const Value& input, std::size_t axis) {
  const DeclaredShape& shape = *input.shape;
  const auto namesBatch = [](const Dimension& dimension) { return mentions(dimension.name, "batch"); };
  return namesBatch(shape[axis]) || (axis == 0 && std::ranges::none_of(shape, namesBatch));
}

/// Exporters call the length of a decoder's mask "past_sequence_length + 1" or "total_sequence_length".
bool isTotalLength(const Dimension& dimension) {
  return (mentions(dimension.name, "past") && mentions(dimension.name, "+")) ||
         mentions(dimension.name, "total_seq");
}

bool isPastLength(const Dimension& dimension) {
  return mentions(dimension.name, "past") && !isTotalLength(dimension);
}

/// What the weights of an ONNX convolution that reads the input say.
std::optional<std::int64_t> channelsReadFrom(const Graph& graph, const Value& input) {
  for (const NodeId consumer : input.consumers) {
    const Node& node = graph.nodes[consumer];
    if (node.op != "Conv" || node.inputs.size() < 2 || node.inputs[1] == kNone) continue;
    const auto group = node.attributes.find("group");
    const auto* groups = group != node.attributes.end() ? std::get_if<std::int64_t>(&group->second) : nullptr;
    const Tensor& weights = graph.values[node.inputs[1]].constant;
    if (weights.rank() > 2 && (groups == nullptr || *groups == 1)) return weights.dim(1);
  }
  return std::nullopt;
}

std::int64_t defaultLengthOf(const Graph& graph, const Value& input, std::size_t axis) {
  const Dimension& dimension = (*input.shape)[axis];
  const std::size_t rank = input.shape->size();
  // An empty cache is a state that the model really meets; a random one is not.
  if (isPastLength(dimension)) return 0;
  if (const auto channels = channelsReadFrom(graph, input); channels && axis == 1) return *channels;
  if (mentions(dimension.name, "channel")) return 3;
  if (mentions(dimension.name, "height") || mentions(dimension.name, "width")) return kImageSide;
  if (mentions(dimension.name, "seq") || mentions(input.name, "past")) return kSequenceLength;
  if (rank == 4) return kImageSide;
  if (!isFloat(input.type.value_or(DType::Float32)) || isMask(input)) return kSequenceLength;
  return rank == 2 ? kAudioSamples : kFrames;
}

template <class Visit>
void forEachFreeAxis(const Graph& graph, Visit visit) {
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    const Value& input = graph.values[graph.inputs[index]];
    for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      if ((*input.shape)[axis].length < 0) visit(index, input, axis);
    }
  }
}

void checkGiven(const Graph& graph, const DimensionLengths& given) {
  std::vector<std::string> names;
  forEachFreeAxis(graph, [&](std::size_t, const Value& input, std::size_t axis) {
    const std::string name = dimensionName(input, axis);
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  });
  for (const auto& [name, length] : given) {
    require(!names.empty(), "the model has no free dimension, so '{}' cannot be set", name);
    require(std::ranges::find(names, name) != names.end(), "the model has no free dimension '{}'. It has: {}",
            name, join(names, ", "));
    require(length >= 0 && length <= kLongestDimension, "the dimension '{}' cannot have the length {}", name,
            length);
  }
}

}  // namespace

bool mentions(std::string_view name, std::string_view word) {
  return !std::ranges::search(name, word, {}, [](unsigned char letter) {
            return static_cast<char>(std::tolower(letter));
          }).empty();
}

bool isMask(const Value& input) { return mentions(input.name, "mask"); }

std::string dimensionName(const Value& input, std::size_t axis) {
  const std::string& name = input.shape->at(axis).name;
  return name.empty() ? fmt::format("{}:{}", input.name, axis) : name;
}

std::vector<FreeDimension> freeDimensionsOf(const Graph& graph) {
  std::vector<FreeDimension> dimensions;
  forEachFreeAxis(graph, [&](std::size_t, const Value& input, std::size_t axis) {
    const std::string name = dimensionName(input, axis);
    if (isBatch(input, axis) || isTotalLength((*input.shape)[axis])) return;
    if (std::ranges::find(dimensions, name, &FreeDimension::name) != dimensions.end()) return;
    dimensions.push_back({name, defaultLengthOf(graph, input, axis)});
  });
  return dimensions;
}

std::vector<Shape> chooseInputShapes(const Graph& graph, const DimensionLengths& given) {
  checkGiven(graph, given);
  DimensionLengths lengths = given;
  for (const FreeDimension& dimension : freeDimensionsOf(graph))
    lengths.emplace(dimension.name, dimension.defaultLength);
  std::vector<Shape> shapes;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.values[id];
    require(input.shape.has_value(),
            "the model does not say what shape its input '{}' has. Give inputs as .npy or .npz", input.name);
    Shape& shape = shapes.emplace_back();
    for (const Dimension& dimension : *input.shape) {
      const auto chosen = lengths.find(dimensionName(input, shape.size()));
      const std::int64_t freeLength = chosen != lengths.end() ? chosen->second : 1;
      shape.push_back(dimension.length >= 0 ? dimension.length : freeLength);
    }
    elementCount(shape);
  }
  const SequenceLengths sequence = sequenceLengthsOf(graph, shapes);
  forEachFreeAxis(graph, [&](std::size_t index, const Value& input, std::size_t axis) {
    const Dimension& dimension = (*input.shape)[axis];
    if (isTotalLength(dimension) && !given.contains(dimension.name))
      shapes[index][axis] = sequence.past + sequence.current;
  });
  return shapes;
}

SequenceLengths sequenceLengthsOf(const Graph& graph, const std::vector<Shape>& shapes) {
  SequenceLengths lengths;
  forEachFreeAxis(graph, [&](std::size_t index, const Value& input, std::size_t axis) {
    if (isPastLength((*input.shape)[axis])) lengths.past = shapes[index][axis];
  });
  for (std::size_t index = 0; index < shapes.size(); ++index) {
    const Value& input = graph.values[graph.inputs[index]];
    const bool holdsTokens =
        !isMask(input) && (isInteger(input.type.value_or(DType::Float32)) || mentions(input.name, "embeds"));
    if (holdsTokens && shapes[index].size() >= 2) return {.past = lengths.past, .current = shapes[index][1]};
  }
  return lengths;
}

}  // namespace ql
