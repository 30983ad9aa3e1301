#pragma once

#include "core/formats/samples/array_file.h"

namespace ql {

/// A number or a one-hot row for each of `rows` rows, in a list or in stacked batches.
Ints labelsFromArray(const StoredArray& array, std::int64_t rows);

}  // namespace ql
