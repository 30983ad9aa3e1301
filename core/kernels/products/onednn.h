#pragma once

#include <cstdint>

// Declared here because omp.h belongs to one compiler, and the linter is another.
extern "C" void omp_set_num_threads(int) noexcept;

namespace ql {

/// Samples are what we spread over threads, so oneDNN must start none of its own. That also keeps
/// the order of its sums, and so every figure, the same on any number of cores.
inline void keepOneDnnOnThisThread() { omp_set_num_threads(1); }

struct Product {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  bool transposeLeft;
  bool transposeRight;
};

/// A matrix that may be a part of a wider one.
struct MatrixView {
  const float* first;
  std::int64_t rowStride;
};

/// Writes `factor` times the product.
void multiplyViews(const Product& product, MatrixView left, MatrixView right, float* result,
                   std::int64_t resultStride, float factor = 1);

}  // namespace ql
