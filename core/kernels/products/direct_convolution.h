#pragma once

#include <memory>

#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

namespace ql {

/// The plain sums of any convolution, by oneDNN.
class DirectConvolution {
 public:
  /// The weights are OIHW floats, and `input` is a shape in `layout`.
  DirectConvolution(const Shape& input, const Tensor& weights, const PlacedWindow& window, Layout layout);

  void run(const Tensor& x, const float* biases, float* target) const;

 private:
  struct ChannelPart;
  struct Primitive;
  std::shared_ptr<const Primitive> primitive_;
};

}  // namespace ql
