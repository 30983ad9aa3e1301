#pragma once

#include <limits>
#include <span>

#include "core/tensor/shape.h"

namespace ql {

struct SuppressionOptions {
  std::int64_t most = 0;
  float overlapLimit = 0;  ///< A box goes when its intersection over union with a kept one is above this.
  float scoreLimit = -std::numeric_limits<float>::infinity();  ///< Only scores above this take part.
};

/// Greedy non-maximum suppression. `corners` holds y1, x1, y2, x2 for each score, either diagonal.
/// Gives the numbers of the kept boxes, best first; of equal scores, the earlier box.
Ints suppressNonMaxima(std::span<const float> corners, std::span<const float> scores,
                       const SuppressionOptions& options);

}  // namespace ql
