#pragma once

#include <memory>

#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

namespace ql {

struct ConvolutionOptions {
  Window window;  ///< Its size is taken from the weights.
  Layout layout = Layout::ChannelsFirst;
  WeightLayout weightLayout = WeightLayout::OIHW;
  std::int64_t groups = 0;  ///< 0 lets the channel counts decide.
};

/// The scales that a convolution's operands are expected to be dequantized with. Where the values bear that
/// out, their codes are summed, which is quicker.
struct ExpectedScales {
  Tensor input;
  Tensor weights;  ///< One, or one for each output.
};

/// Convolution over one to three spatial axes. It keeps its prepared weights for as long as it is given the
/// same weights and shape. Copies share that; any thread may call.
class Convolution {
 public:
  explicit Convolution(ConvolutionOptions options, ExpectedScales scales = {});

  Tensor operator()(const Tensor& x, const Tensor& weights, const Tensor& bias = {}) const;
  /// For float tensors that hold integers (see centerCodes). Gives exact sums, as int64.
  Tensor exact(const Tensor& x, const Tensor& weights) const;

 private:
  struct Cache;
  ConvolutionOptions options_;
  ExpectedScales scales_;
  std::shared_ptr<Cache> cache_;
};

struct TransposedConvolutionOptions : ConvolutionOptions {
  Ints outputPadding;
};

/// The gradient of a convolution. `spatialOutput` may be empty; otherwise it decides the padding,
/// unless the window's is explicit and given.
Tensor convolveTransposed(const Tensor& x, const Tensor& weights, const Tensor& bias,
                          const TransposedConvolutionOptions& options, const Shape& spatialOutput = {});

}  // namespace ql
