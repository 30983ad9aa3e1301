#pragma once

#include "core/kernels/products/sorted_plane.h"
#include "core/tensor/tensor.h"

namespace ql {

/// The plain sums of a convolution over two axes with channels first, in which each output reads one channel.
/// oneDNN would take longer to lay the channels out than to sum them.
class DepthwiseConvolution {
 public:
  /// `weights` is the shape of OIHW weights.
  static bool suits(const Shape& weights, const PlacedWindow& window);

  /// The weights are floats. Needs cells::lanesHere().
  DepthwiseConvolution(Tensor weights, PlacedWindow window);

  void run(const Tensor& x, const float* biases, float* target) const;

 private:
  Tensor weights_;
  SortedPlane plane_;
};

}  // namespace ql
