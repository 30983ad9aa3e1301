#pragma once

#include "core/kernels/products/cells.h"
#include "core/kernels/products/sorted_plane.h"
#include "core/tensor/tensor.h"

namespace ql {

/// The plain sums of a convolution over two axes with channels first, for AVX2. Its vectors run along the
/// pixels, so neither the weights nor the result need another layout.
class PlanarConvolution {
 public:
  /// `weights` is the shape of OIHW weights of one group.
  static bool suits(const Shape& weights, const PlacedWindow& window);

  /// The weights are floats, or pairedCodes(). Needs cells::lanesHere().
  PlanarConvolution(Tensor weights, PlacedWindow window);

  /// `x` has the weights' kind of cells.
  void run(const Tensor& x, cells::Finish finish, float* target) const;

 private:
  template <class Arithmetic>
  class Run;

  Tensor weights_;
  SortedPlane plane_;
  std::int64_t channelCells_;
  /// For each weight of an output, where the first pixel's operand lies among the sorted cells.
  Ints operands_;
};

}  // namespace ql
