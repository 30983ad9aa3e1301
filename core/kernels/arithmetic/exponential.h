#pragma once

#include <cstdint>

#include "core/kernels/arithmetic/unary.h"

/// Float32 functions that are built on e^x, in forms that vectorize: the C library's take a call for each
/// value, which was a quarter of a transformer's time. They stay within four units in the last place.
namespace ql {

/// False, with nothing done, unless `op` is Exp, Erf, Tanh, Sigmoid, Gelu or GeluTanh.
bool mapExponential(UnaryOp op, const float* in, float* out, std::int64_t count);

void softmaxOfRow(const float* in, float* out, std::int64_t count);
/// All are NaN afterwards if one is.
void logSoftmaxInPlace(float* scores, std::int64_t count);

}  // namespace ql
