#pragma once

#include "core/tensor/tensor.h"

/// The steps of a decoder that reads a whole text at once, on float32 [batch, positions, heads × size].
namespace ql {

/// Turns element i of each head with element i + n, by `angles[i]` for each position from 0, where n is the
/// number of angles. The turned elements are multiplied by `magnitude`.
Tensor rotateByPosition(const Tensor& x, std::int64_t heads, const std::vector<double>& angles,
                        double magnitude);

struct CausalAttention {
  std::int64_t heads = 1;
  std::int64_t keyHeads = 1;
  double scale = 1;
  std::int64_t window = 0;  ///< The keys that a query sees, its own included; 0 for all before it.
};
/// Holds the scores of a few queries at a time, and computes few of those that are hidden.
Tensor attendCausally(const Tensor& queries, const Tensor& keys, const Tensor& values,
                      const CausalAttention& options);

/// RMS normalization of each run of as many values as `scale` has: a whole row, or each head of it.
Tensor normalizeRuns(const Tensor& x, const Tensor& scale, double epsilon);

/// activation(gate) × x, where the activation is GELU by tanh or else SiLU.
Tensor applyGate(const Tensor& gate, const Tensor& x, bool gelu);

}  // namespace ql
