#pragma once

#include "core/match/layers.h"
#include "core/match/weights.h"

namespace ql {

/// Finds the factors for each channel that one layer puts in and later ones take out again, as equalization,
/// SmoothQuant and AWQ leave them, and notes them in the layers. Only weights and constants decide.
void findChannelFactors(const Sided<const Anatomy*>& models, Matching& matching);

/// A layer's weights, with the reference's brought to the quantized model's factors.
std::optional<WeightPair> pairWeights(const Sided<const Anatomy*>& models, const Layer& layer);

}  // namespace ql
