#include "core/analysis/diagnosis/weight_evidence.h"

#include <cmath>
#include <numeric>

#include "core/analysis/diagnosis/examination.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/stats/error_sums.h"

namespace ql {
namespace {

/// Methods that choose each code with care, such as GPTQ and AdaRound, move weights about twice as far
/// as plain rounding does.
constexpr double kBeyondRoundingDb = 8;
/// Codes that are all off by one are 12 times as far apart, squared, as rounding moves weights.
constexpr double kOtherCodesRatio = 24;
/// A smaller difference is too slight to matter, and error feedback makes such ones on purpose.
constexpr double kSameWeightsDb = 35;
/// With scales that cannot be checked, a weight that keeps this much less than its bits allow is another one.
constexpr double kBelowAnyRoundingDb = 30;
/// The same for blocks that hold their own scales, which suit any weights.
constexpr double kBelowBlockRoundingDb = 22;
/// Weights that keep less than the first, against codes that share less than the second, have nothing in
/// common.
constexpr double kUnrelatedWeightsDb = 6;
constexpr double kUnrelatedCodesDb = 3;

double squaredDistance(const Tensor& first, const Tensor& second) {
  ErrorSums sums(0);
  sums.add(first, second, 0);
  return std::reduce(sums.channels().noise.begin(), sums.channels().noise.end());
}

/// True when the model's weights are no rounding of the reference's.
bool differ(const WeightEvidence& evidence, const WeightPair& weights, const Quantizer* quantizer) {
  if (evidence.actualSqnrDb > kSameWeightsDb) return false;
  if (quantizer == nullptr) return true;
  if (std::isnan(evidence.roundingSqnrDb))
    return evidence.actualSqnrDb < kDbPerBit * quantizer->quantization.grid.bits() -
                                       (quantizer->packed() ? kBelowBlockRoundingDb : kBelowAnyRoundingDb);
  if (evidence.actualSqnrDb < evidence.roundingSqnrDb - kBeyondRoundingDb) return true;
  // Scales made for other weights may also round the reference's badly, but then to other codes.
  const Quantization& given = evidence.quantizer->quantization;
  if (evidence.roundingSqnrDb > ordinaryDb(given.grid.bits())) return false;
  const Tensor rounded = roundedAsStored(weights, weights.values.reference, given);
  if (evidence.actualSqnrDb < kUnrelatedWeightsDb &&
      sqnrDbOf(weights.values.quantized, rounded) < kUnrelatedCodesDb)
    return true;
  Quantization unclipped = given;
  unclipped.grid.codeType = DType::Int32;
  unclipped.grid.lowest = -(unclipped.grid.highest = 1 << 23);
  const Tensor& reference = weights.values.reference;
  return squaredDistance(rounded, weights.values.quantized) >
         kOtherCodesRatio * squaredDistance(reference, roundedAsStored(weights, reference, unclipped));
}

}  // namespace

std::vector<WeightEvidence> gatherWeightEvidence(const PreparedPair& pair, const Comparison& comparison,
                                                 Progress& progress) {
  std::vector<WeightEvidence> all;
  for (int layer = 0; layer < comparison.layers.size(); ++layer) {
    if (const auto& result = comparison.layers[layer].weights)
      all.push_back({.layer = layer, .actualSqnrDb = result->error.rank()});
  }
  progress.begin(tr("Looking for causes"));
  forEachInParallel(std::ssize(all), pair.threadsFor(std::ssize(all)), progress,
                    [&](int /*worker*/, std::int64_t index) {
                      WeightEvidence& evidence = all[index];
                      const WeightPair weights = *pair.weightsOf(pair.matching().layers[evidence.layer]);
                      const Quantizer* quantizer =
                          comparison.quantizerAt(comparison.layers[evidence.layer].weights->quantizer);
                      evidence.linear = weights.linear;
                      if (weights.viewed || weights.values.reference.packedRows() == nullptr)
                        evidence.largest = largestOfChannels(weights.values.reference);
                      if (quantizer != nullptr && quantizer->quantization.scale &&
                          !isFloat(quantizer->quantization.grid.codeType)) {
                        evidence.quantizer = quantizer;
                        if (const Tensor rounded =
                                roundedAsStored(weights, weights.values.reference, quantizer->quantization))
                          evidence.roundingSqnrDb = sqnrDbOf(weights.values.reference, rounded);
                      }
                      evidence.differ = differ(evidence, weights, quantizer);
                    });
  return all;
}

}  // namespace ql
