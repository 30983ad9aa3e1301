#pragma once

#include "core/graph/graph.h"

namespace ql::repair {

struct FittedTensor {
  Quantization quantization;  ///< The scale is absent where it is taken at run time.
  /// Each channel is divided by its factor before it is rounded, or empty. The products that read it have the
  /// factors in their weights. Where all readers see it rounded, the product that makes it does the dividing.
  std::vector<float> factors;
};

struct FittedProduct {
  /// Codes, or floats, in the layout of the file; absent where the reference's serve. With blocks they have
  /// a row for each output channel.
  Tensor weights;
  Quantization quantization;  ///< The scale is absent for floats.
  Tensor bias;                ///< float32; absent where the reference's serves, or there is none.
};

/// The numbers of a recipe.
struct Fitted {
  ById<ValueId, FittedTensor> tensors;
  std::vector<FittedProduct> products;
};

}  // namespace ql::repair
