#include "core/analysis/diagnosis/examination.h"

#include <algorithm>
#include <cmath>
#include "core/tensor/convert.h"
#include "core/tensor/packed_rows.h"

namespace ql {

Finding Examination::findingAt(int layer, FindingKind kind, std::string title, std::string evidence,
                               const std::string& advice) const {
  const LayerResult& result = comparison.layers[layer];
  return {.kind = kind,
          .reference = comparison.nameOf(result, Side::Reference),
          .layer = layer,
          .node = result.mainNode.quantized,
          .title = std::move(title),
          .evidence = std::move(evidence),
          .advice = advice};
}

Fixes Examination::rangesToSuit(int first) const {
  std::vector<int> layers;
  for (const ActivationRounding& rounding : roundings) {
    if (rounding.layer >= first && rounding.hasPlainRange() && measured(rounding.layer))
      layers.push_back(rounding.layer);
  }
  return layers.empty() || comparison.inputsGenerated ? Fixes() : Fixes{fixAt(FixKind::NewRanges, layers)};
}

std::set<int> Suspect::layers() const {
  std::set<int> all = explains;
  all.insert(finding.layer);
  return all;
}

std::int64_t samplesOfSettings(const Examination& examination) {
  // A pass is shared among some five settings, and a model that keeps its answers needs them less.
  constexpr double kPassesEach = 0.15;
  const auto affordable =
      std::llround(examination.trials.runsWithin(kPassesEach * careFor(examination.comparison)));
  return std::clamp<std::int64_t>(affordable, 1, examination.trials.mostSamples());
}

double faultyRatio(const Grid& grid) {
  // A fault leaves the values about a dozen levels; few bits allow no less than the first ratio, and many
  // need no more than the second.
  constexpr double kLevelsLeft = 12;
  constexpr double kLeastRatio = 4;
  constexpr double kMostRatio = 20;
  return std::clamp((grid.highest - grid.lowest) / kLevelsLeft, kLeastRatio, kMostRatio);
}

double ordinaryDb(int bits) {
  // A range must reach the extremes, which lie about nine deviations out in a layer with a tail.
  constexpr double kLostToExtremesDb = 14;
  return kDbPerBit * bits - kLostToExtremesDb;
}

WeightPair Examination::weightsOf(const WeightEvidence& evidence) const {
  WeightPair weights = *pair.weightsOf(layer(evidence.layer));
  for (const Side side : kSides) weights.values[side] = toFloat(weights.values[side]);
  return weights;
}

std::vector<double> largestOfChannels(const Tensor& weights) {
  if (weights.packedRows() == nullptr) return largestAlong(weights, 0);
  std::vector<double> largest;
  forEachRunOfRows(weights, [&](std::int64_t first, std::int64_t count) {
    std::ranges::copy(largestAlong(rowsOf(weights, first, count), 0), std::back_inserter(largest));
  });
  return largest;
}

double nthSmallest(std::vector<double>& values, std::size_t place) {
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(values, nth);
  return *nth;
}

double medianOf(std::vector<double> values) {
  return values.empty() ? kUndefined : nthSmallest(values, values.size() / 2);
}

Picture valuesAgainst(const Histogram& values, Range range, std::string title) {
  return {.title = std::move(title),
          .xLabel = tr("value"),
          .yLabel = tr("count"),
          .histogram = values.coarse(),
          .band = std::pair(range.lowest, range.highest)};
}

}  // namespace ql
