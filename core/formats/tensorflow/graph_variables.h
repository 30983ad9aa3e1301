#pragma once

#include <optional>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// A variable of a TensorFlow graph, and where a checkpoint is to have it.
struct GraphVariable {
  std::string node;
  std::string key;
  std::string type;
  std::optional<Shape> shape;
  /// Of what lies under `key`. It differs from `shape` for a part of a partitioned variable.
  std::optional<Shape> wholeShape;
  Ints offset;     ///< Of such a part; else empty.
  Tensor initial;  ///< Where the graph initializes it with a small constant.
};

struct GraphVariables {
  /// Those that the graph's saver restores or, without one, all that are not local.
  std::vector<GraphVariable> variables;
  bool trains = false;
};

/// Messages do not name the file.
GraphVariables readGraphVariables(const Path& path);

}  // namespace ql
