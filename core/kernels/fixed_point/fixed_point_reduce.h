#pragma once

#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/fixed_point/fixed_point.h"
#include "core/kernels/spatial/window.h"

/// Results that depend on many codes of one tensor.
namespace ql::fixed {

/// Sum, Mean or Product. The axes are distinct and not negative.
Tensor reduce(ReduceOp op, const Tensor& x, const Ints& axes, bool keepDims, const Coding& input,
              const Coding& output);
/// Channels last. Averages the codes themselves, with ties away from code 0.
Tensor averagePool(const Tensor& x, const Window& window, const Coding& output);

/// These three work along the last axis. The output's type alone fixes its scale and zero point.
Tensor softmax(const Tensor& x, float beta, const Coding& input, DType output);
Tensor logSoftmax(const Tensor& x, const Coding& input);
Tensor normalizeL2(const Tensor& x, const Coding& input);

}  // namespace ql::fixed
