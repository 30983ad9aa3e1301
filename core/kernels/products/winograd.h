#pragma once

#include <memory>

#include "core/kernels/spatial/window.h"
#include "core/tensor/tensor.h"

namespace ql {

/// A 3×3 convolution by Winograd's F(2×2, 3×3), which takes 16 multiplications in place of 36. At this tile
/// size an output depends on its own window alone, and is as accurate as the plain sum. Larger tiles are
/// neither.
class Winograd {
 public:
  /// How many floats the processor multiplies and adds at once, or 0 where this class would not pay.
  static int lanesHere();
  /// `weights` is the shape of OIHW weights of one group.
  static bool suits(const Shape& weights, const PlacedWindow& window, std::int64_t batch);

  /// `lanes` is 8 or 16. Either gives the right result on any processor.
  Winograd(const Tensor& weights, PlacedWindow window, std::int64_t batch, int lanes);

  /// Channels come last; `bias` may be null. False when a result is not finite: the plain sum may then have
  /// an infinity where this has NaN.
  bool run(const float* source, const float* bias, float* target) const;

  struct Job;

 private:
  PlacedWindow window_;
  std::int64_t batch_;
  std::int64_t inputs_;
  std::int64_t outputs_;
  int lanes_;
  std::shared_ptr<std::byte> weights_;
};

}  // namespace ql
