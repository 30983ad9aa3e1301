#pragma once

#include "core/formats/samples/array_file.h"
#include "core/graph/graph.h"

namespace ql {

/// "'image' (float32, batch×3×32×32)".
std::string describeInput(const Value& input);
std::string describeInputs(const Graph& graph);

/// For each input of the graph, the array that feeds it: the one of its name or, where names say
/// nothing (an .npy for the only input; NumPy's arr_0, arr_1), the one in its position; or else the only one
/// that fits.
std::vector<StoredArray> arraysForInputs(const std::vector<StoredArray>& arrays, const Graph& graph,
                                         const Path& path);

/// Without what converters add to the name that the user knows: "serving_default_" and ":0".
std::string_view plainInputName(std::string_view name);

/// True for an integer input whose values the model dequantizes.
bool takesCodes(const Graph& graph, const Value& input);

bool fitsShape(const Shape& shape, const Value& input);

/// Says that an array of `shape` does not fit, what was expected, and the likely cause.
[[noreturn]] void failOnShape(const Shape& shape, const Value& input);

/// In the input's type. Throws where that would change whole numbers or cut off fractions.
Tensor toInputType(const Tensor& tensor, const Value& input);

}  // namespace ql
