#pragma once

#include <functional>

#include "core/kernels/fixed_point/fixed_point.h"

/// Functions of one code. There are at most 2^16 codes, so each is tabulated once and then looked up.
namespace ql::fixed {

using CodeFunction = std::function<std::int32_t(std::int32_t)>;

/// The function's value for every code of `input`, from the lowest up.
Tensor tabulate(const CodeFunction& function, DType input, DType output);
Tensor lookUp(const Tensor& codes, const Tensor& table);

/// Keeps the real value. With a clamped output it is a Relu.
CodeFunction requantize(const Coding& input, const Coding& output, double ratio);
CodeFunction leakyRelu(const Coding& input, const Coding& output, float slope);
CodeFunction absolute(const Coding& input, const Coding& output);
CodeFunction hardSwish(const Coding& input, const Coding& output);
/// What is not positive gives the highest code.
CodeFunction inverseRoot(const Coding& input, const Coding& output);
CodeFunction sigmoid(const Coding& input, const Coding& output);
CodeFunction tanh(const Coding& input, const Coding& output);
/// Any real function: computed for each 8-bit code, and interpolated for 16-bit ones.
CodeFunction sampled(const std::function<float(float)>& function, const Coding& input, const Coding& output);

/// A function on int16 codes, as 512 straight pieces. Real is float or double.
template <class Real>
CodeFunction interpolated(const std::function<Real(Real)>& function, Real inputScale, std::int32_t inputZero,
                          Real outputScale);

}  // namespace ql::fixed
