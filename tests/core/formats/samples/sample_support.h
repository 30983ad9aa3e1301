#pragma once

#include "core/formats/samples/array_file.h"
#include "core/formats/samples/samples.h"
#include "core/graph/graph_builder.h"
#include "tests/support/support.h"

namespace ql::test {

struct InputSpec {
  std::string name;
  DType type = DType::Float32;
  DeclaredShape shape;
};

inline Dimension freeAxis(std::string name) { return {.name = std::move(name)}; }

/// A model that takes `inputs` and gives scores for three classes. `extend` may add nodes.
Model modelTaking(const std::vector<InputSpec>& inputs,
                  const std::function<void(GraphBuilder&)>& extend = {});

/// One that takes "x", of `batch` rows of that shape, and gives as many rows of three scores.
Model modelOfBatch(std::int64_t batch, Shape row, DType type = DType::Float32);

/// Of every row; -1 where it has none.
Ints labelsOf(const Samples& samples);
/// One of its notices holds `words`, and is of that kind.
testing::AssertionResult warns(const Samples& samples, const std::string& words);
testing::AssertionResult notes(const Samples& samples, const std::string& words);

/// 0, 1, 2, ... in row-major order.
Tensor counting(const Shape& shape, DType type = DType::Float32);

Path fixture(const std::string& name);

/// Makes the folders on the way.
Path writeFile(const Scratch& scratch, const std::string& name, std::string_view content);

}  // namespace ql::test
