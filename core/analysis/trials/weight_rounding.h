#pragma once

#include "core/match/quantizers.h"
#include "core/match/weights.h"
#include "core/stats/histogram.h"

namespace ql {

double sqnrDbOf(const Tensor& reference, const Tensor& actual);

/// Output-major `values` rounded as `quantization` says, which speaks of the weights as the file
/// stores them. Absent if it does not fit their shape.
Tensor roundedAsStored(const WeightPair& weights, const Tensor& values, const Quantization& quantization);

/// Output-major `values` on `like`'s grid, with scales fitted to their extremes.
Tensor roundedToFit(const Tensor& values, const Quantizer& like, bool perChannel);

Histogram histogramOf(const Tensor& values);

}  // namespace ql
