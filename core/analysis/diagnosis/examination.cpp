#include "core/analysis/diagnosis/examination.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

/// A bias's step is its input's times its weights', so it is this much too coarse when the input's is.
constexpr double kCoarseBiasRatio = 16;

}  // namespace

Finding Examination::findingAt(int layer, FindingKind kind, std::string title, std::string evidence,
                               const std::string& advice) const {
  const LayerResult& result = comparison.layers[layer];
  const std::string specific = adviceFor(toolchain, kind);
  return {.kind = kind,
          .reference = comparison.nameOf(result, Side::Reference),
          .layer = layer,
          .node = result.mainNode.quantized,
          .title = std::move(title),
          .evidence = std::move(evidence),
          .advice = specific.empty() ? advice : advice + " " + specific};
}

Repair Examination::refitRanges(const std::function<bool(const ActivationRounding&)>& chosen) const {
  Repair repair;
  for (const ActivationRounding& rounding : roundings) {
    if (!rounding.hasPlainRange() || !measured(rounding.layer) || !chosen(rounding)) continue;
    const Quantization fitted = refit(*rounding.quantizer, valuesOf(rounding.layer));
    repair.add(reround(pair, rounding, fitted));
    if (rounding.quantizer->quantization.scale.item() < kCoarseBiasRatio * fitted.scale.item()) continue;
    for (const NodeId node : rounding.quantizer->readers) {
      const int reader = comparison.layerOfNode.quantized[node];
      if (reader == kNone || !comparison.layers[reader].weights) continue;
      const WeightPair weights = *pairWeights(pair.anatomies(), layer(reader).pair.groups);
      if (biasIsOnlyRounded(pair, layer(reader), weights))
        repair.add(withReferenceBias(pair, layer(reader), weights));
    }
  }
  return repair;
}

double faultyRatio(const Grid& grid) { return std::clamp((grid.highest - grid.lowest) / 12, 4.0, 20.0); }

double ordinaryDb(int bits) { return 6.02 * bits - 14; }

std::vector<double> largestAlong(const Tensor& values, int axis) {
  const auto [outer, length, inner] = AxisSplit(values.shape(), axis);
  std::vector<double> largest(length);
  const float* next = values.values<float>().data();
  for (std::int64_t run = 0; run < outer * length; ++run, next += inner) {
    float found = 0;
    for (std::int64_t i = 0; i < inner; ++i) found = std::max(found, std::abs(next[i]));
    largest[run % length] = std::max<double>(largest[run % length], found);
  }
  return largest;
}

double medianOf(std::vector<double> values) {
  if (values.empty()) return kUndefined;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

Picture valuesAgainst(const Histogram& values, Range range, std::string title) {
  return {.title = std::move(title),
          .xLabel = tr("value"),
          .yLabel = tr("count"),
          .histogram = values.coarse(),
          .band = std::pair(range.lowest, range.highest)};
}

}  // namespace ql
