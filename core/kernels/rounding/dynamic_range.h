#pragma once

#include "core/tensor/quantization.h"

namespace ql {

/// Rounds a float tensor to 8 bits under ranges that are taken from the tensor itself: one for each
/// index of the first axis, or for each run of `depth` elements along `depthAxis`.
struct DynamicRange {
  bool symmetric = true;
  std::int64_t depth = 0;
  int depthAxis = -1;

  Grid grid() const;
  Quantization quantizationOf(const Tensor& x) const;
  /// In TensorFlow Lite's order of operations. That decides the ties, and an image from -1 to 1 is all ties.
  Tensor rounded(const Tensor& x) const;
};

}  // namespace ql
