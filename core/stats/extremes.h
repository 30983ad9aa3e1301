#pragma once

#include <span>
#include <vector>

#include "core/tensor/tensor.h"

namespace ql {

/// `lowest` is the greater where there was no value.
struct Extremes {
  float lowest;
  float highest;
};

Extremes finiteExtremesOf(std::span<const float> values);

/// The largest magnitude at each index along `axis` of a float32 tensor.
std::vector<double> largestAlong(const Tensor& values, int axis);

}  // namespace ql
