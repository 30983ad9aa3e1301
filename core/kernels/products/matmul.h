#pragma once

#include <functional>

#include "core/tensor/layout.h"
#include "core/tensor/tensor.h"

namespace ql {

/// As numpy's: leading axes broadcast, and a vector counts as one row on the left or one column on the right.
Tensor matmul(const Tensor& left, const Tensor& right, bool transposeLeft = false,
              bool transposeRight = false);

/// For float tensors that hold integers (see centerCodes). Gives exact sums, as int64.
Tensor matmulExact(const Tensor& left, const Tensor& right, bool transposeRight = false);

/// The largest sum of magnitudes over the weights of one output. `layout` is IO or OI.
double largestAbsoluteSum(const Tensor& weights, WeightLayout layout);

/// Gets exact int64 results out of a float kernel that is linear in x, by cutting x into digits so
/// small that no sum passes 2^24. oneDNN's own integer kernels saturate on processors without VNNI.
Tensor sumExactly(const Tensor& x, double largestWeightSum,
                  const std::function<Tensor(const Tensor&)>& linear);

}  // namespace ql
