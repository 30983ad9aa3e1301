#pragma once

#include <optional>

#include "core/kernels/products/convolution.h"
#include "core/kernels/products/depthwise.h"
#include "core/kernels/products/direct_convolution.h"
#include "core/kernels/products/planar.h"
#include "core/kernels/products/winograd.h"

namespace ql {

enum class KindOfSums : std::uint8_t { OfCodes, Fastest, Plain };

/// What a convolution is set up for.
struct ConvolutionSetup {
  Shape input;
  Tensor weights;  // Held, so that its address cannot come to mean other weights.
  KindOfSums sums;
  ConvolutionOptions options;

  bool operator==(const ConvolutionSetup& other) const;
};

/// The method that suits one setup, with the weights in that method's form.
class PreparedConvolution {
 public:
  PreparedConvolution(ConvolutionSetup given, const ExpectedScales& scales);

  /// Of sums of codes, false where the weights or the processor do not allow them.
  bool hasMethod() const { return winograd_ || planar_ || depthwise_ || direct_; }
  /// Known for plain sums.
  double largestRowSum() const { return largestRowSum_; }

  /// Absent where only plain sums give the right result.
  Tensor run(const Tensor& x, const Tensor& bias, DType type) const;

  const ConvolutionSetup setup;

 private:
  void chooseMethod(Tensor weights, const PlacedWindow& window, std::int64_t groups,
                    const ExpectedScales& scales);

  Shape output_;
  double largestRowSum_ = 0;
  std::vector<float> factors_;
  std::optional<Winograd> winograd_;
  std::optional<PlanarConvolution> planar_;
  std::optional<DepthwiseConvolution> depthwise_;
  std::optional<DirectConvolution> direct_;
};

}  // namespace ql
