#pragma once

#include "core/analysis/trials/patch.h"
#include "core/stats/range_choice.h"

namespace ql {

/// A quantizer of activations, placed in the matching.
struct ActivationRounding {
  const Quantizer* quantizer = nullptr;
  int layer = kNone;
  bool roundsLayer = false;  ///< It rounds the layer's own values, not an earlier stage's.
  /// Quantizers that were given one scale, across pools, reshapes and concatenations, share this number.
  int tie = 0;
  bool inherited = false;  ///< Its range comes from the operator's input.

  /// One fixed scale on an integer grid: the kind whose range can be judged.
  bool hasPlainRange() const;
  Range range() const;
  double steps() const { return quantizer->quantization.grid.highest - quantizer->quantization.grid.lowest; }
};

/// In the order of the quantized model's graph. Roundings inside operators are left out.
std::vector<ActivationRounding> findActivationRoundings(const PreparedPair& pair);

/// Rounds otherwise or, without a quantization, not at all. What the quantizer absorbed is still done.
Patch reround(const PreparedPair& pair, const ActivationRounding& rounding,
              std::optional<Quantization> quantization, Tensor gain = {});

/// A quantization of the same kind (bits, symmetry, power of two) that suits the values.
Quantization refit(const Quantizer& quantizer, const Histogram& values);

/// Raises each scale to the next power of two, keeping the range inside the new one.
Quantization withPowerOfTwoScales(Quantization quantization);

}  // namespace ql
