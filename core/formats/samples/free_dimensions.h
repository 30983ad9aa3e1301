#pragma once

#include "core/graph/graph.h"

namespace ql {

using DimensionLengths = std::map<std::string, std::int64_t>;

/// A length among a graph's inputs that the user may choose.
struct FreeDimension {
  std::string name;  ///< The file's or, where it has none, "INPUT:AXIS".
  std::int64_t defaultLength = 1;
};

/// In order of first use. Leaves out batch axes, which are 1, and lengths that follow from others.
std::vector<FreeDimension> freeDimensionsOf(const Graph& graph);

/// The name under which freeDimensionsOf() would list an axis.
std::string dimensionName(const Value& input, std::size_t axis);

/// A shape for each input. Throws when `given` names no free dimension, or an input has no known rank.
std::vector<Shape> chooseInputShapes(const Graph& graph, const DimensionLengths& given);

/// How many tokens a decoder's cache holds already, and how many it is given now.
struct SequenceLengths {
  std::int64_t past = 0;
  std::int64_t current = 1;
};
SequenceLengths sequenceLengthsOf(const Graph& graph, const std::vector<Shape>& shapes);

/// True when `name` holds `word`, in any letter case.
bool mentions(std::string_view name, std::string_view word);
bool isMask(const Value& input);

}  // namespace ql
