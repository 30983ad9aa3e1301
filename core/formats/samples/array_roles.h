#pragma once

#include "core/formats/samples/array_file.h"
#include "core/graph/graph.h"

/// What the arrays of a file are for, where their names do not say.
namespace ql {

/// The arrays that `input` could take, judged by shape and type. Labels and other inputs' arrays are none.
std::vector<const StoredArray*> arraysThatFit(const std::vector<StoredArray>& arrays, const Value& input,
                                              const Graph& graph);

/// The arrays of numpy.savez(file, *samples), in their order; empty for any other file.
std::vector<StoredArray> listedSamplesIn(const std::vector<StoredArray>& arrays, const Graph& graph);

/// Among arrays that feed no input, the one that is named as labels are, or else the only one that could be
/// the labels of `rows` rows. Null if there is none.
const StoredArray* labelsAmong(const std::vector<StoredArray>& spare, std::int64_t rows);

}  // namespace ql
