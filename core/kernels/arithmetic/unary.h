#pragma once

#include "core/tensor/tensor.h"

namespace ql {

/// The functions that more than one format has. Round goes to even on a tie.
enum class UnaryOp : std::uint8_t {
  Abs,
  Neg,
  Floor,
  Ceil,
  Round,
  Sqrt,
  Rsqrt,
  Reciprocal,
  Square,
  Exp,
  Log,
  Sin,
  Cos,
  Tanh,
  Erf,
  Sigmoid,
  Softplus,
  HardSwish,
  Gelu,
  GeluTanh,
};

Tensor unary(UnaryOp op, const Tensor& x);

/// x where it is positive, else x * slope. The slope broadcasts.
Tensor leakyRelu(const Tensor& x, const Tensor& slope);
Tensor elu(const Tensor& x, double alpha);

}  // namespace ql
