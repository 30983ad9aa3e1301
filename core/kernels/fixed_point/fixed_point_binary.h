#pragma once

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/fixed_point/fixed_point.h"

/// Arithmetic on two tensors of codes, which broadcast.
namespace ql::fixed {

struct BinaryCodings {
  Coding first;
  Coding second;
  Coding output;
};

Tensor add(const Tensor& first, const Tensor& second, const BinaryCodings& codings);
Tensor subtract(const Tensor& first, const Tensor& second, const BinaryCodings& codings);
/// Add or Sub where all scales are powers of two, the output's the largest, and all zero points 0.
Tensor addByShifting(BinaryOp op, const Tensor& first, const Tensor& second, const BinaryCodings& codings);
Tensor multiply(const Tensor& first, const Tensor& second, const BinaryCodings& codings);
/// Throws on a division by zero.
Tensor divide(const Tensor& first, const Tensor& second, const BinaryCodings& codings);
Tensor squaredDifference(const Tensor& first, const Tensor& second, const BinaryCodings& codings);
Tensor parametricRelu(const Tensor& x, const Tensor& slope, const BinaryCodings& codings);
/// Compares real values that keep eight bits of their fraction.
Tensor relate(Relation relation, const Tensor& first, const Coding& firstCoding, const Tensor& second,
              const Coding& secondCoding);

}  // namespace ql::fixed
