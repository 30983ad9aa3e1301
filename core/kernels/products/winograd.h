#pragma once

#include <memory>

#include "core/kernels/products/cells.h"
#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

namespace ql {

/// A 3×3 convolution by Winograd's F(2×2, 3×3), which takes 16 multiplications in place of 36. At this tile
/// size an output depends on its own window alone, and is as accurate as the plain sum. Larger tiles are
/// neither. On codes it is exact.
class Winograd {
 public:
  /// `weights` is the shape of OIHW weights of one group.
  static bool suits(const Shape& weights, const PlacedWindow& window, std::int64_t batch);

  /// The weights are floats, or pairedCodes(). `lanes` is 8, or for floats 16, which gives the right result
  /// where the processor has only 8. Needs cells::lanesHere().
  Winograd(const Tensor& weights, PlacedWindow window, Layout layout, int lanes);

  /// `x` has the weights' kind of cells. False when a result is not finite: the plain sum may then have an
  /// infinity where this has NaN.
  bool run(const Tensor& x, cells::Finish finish, float* target) const;

 private:
  PlacedWindow window_;
  Layout layout_;
  DType type_;
  std::int64_t inputs_;
  std::int64_t outputs_;
  int lanes_;
  std::shared_ptr<std::byte> weights_;
};

}  // namespace ql
