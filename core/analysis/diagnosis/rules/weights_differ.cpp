// weights-differ: the files come from different checkpoints. Also runs the other checks of weights.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/diagnosis/rules/weight_rounding.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Methods that choose each code with care, such as GPTQ and AdaRound, move weights about twice as far
/// as plain rounding does.
constexpr double kBeyondRoundingDb = 8;
/// Codes that are all off by one are 12 times as far apart, squared, as rounding moves weights.
constexpr double kOtherCodesRatio = 24;
/// A smaller difference is float arithmetic, or too slight to matter.
constexpr double kSameWeightsDb = 45;
/// Bias correction moves biases on purpose, but by less than this.
constexpr double kSameBiasDb = 10;

WeightEvidence gatherEvidence(const Examination& examination, int layer, const WeightPair& weights) {
  const WeightResult& result = *examination.comparison.layers[layer].weights;
  WeightEvidence evidence{.layer = layer, .weights = weights, .actualSqnrDb = result.error.rank()};
  if (result.quantizer == kNone) return evidence;
  const Quantizer& quantizer = examination.comparison.models.quantized->quantizers[result.quantizer];
  if (!quantizer.quantization.scale || isFloat(quantizer.quantization.grid.codeType)) return evidence;
  evidence.quantizer = &quantizer;
  if (const Tensor rounded = roundedAsStored(weights, weights.values.reference, quantizer.quantization)) {
    evidence.roundingSqnrDb = sqnrDbOf(weights.values.reference, rounded);
  }
  return evidence;
}

double squaredDistance(const Tensor& first, const Tensor& second) {
  ErrorSums sums(0);
  sums.add(first, second, 0);
  return std::reduce(sums.channels().noise.begin(), sums.channels().noise.end());
}

/// True when the model's weights are no rounding of the reference's.
bool differ(const Examination& examination, const WeightEvidence& evidence) {
  if (evidence.actualSqnrDb > kSameWeightsDb) return false;
  const int quantizer = examination.comparison.layers[evidence.layer].weights->quantizer;
  if (quantizer == kNone) return true;
  const WeightPair& weights = evidence.weights;
  if (std::isnan(evidence.roundingSqnrDb)) {
    return evidence.actualSqnrDb <
           6.02 * examination.comparison.models.quantized->quantizers[quantizer].quantization.grid.bits() -
               30;
  }
  if (evidence.actualSqnrDb < evidence.roundingSqnrDb - kBeyondRoundingDb) return true;
  // Scales made for other weights may also round the reference's badly, but then to other codes.
  const Quantization& given = evidence.quantizer->quantization;
  if (evidence.roundingSqnrDb > ordinaryDb(given.grid.bits())) return false;
  const Tensor rounded = roundedAsStored(weights, weights.values.reference, given);
  if (evidence.actualSqnrDb < 6 && sqnrDbOf(weights.values.quantized, rounded) < 3) return true;
  Quantization unclipped = given;
  unclipped.grid.codeType = DType::Int32;
  unclipped.grid.lowest = -(unclipped.grid.highest = 1 << 23);
  const Tensor& reference = weights.values.reference;
  return squaredDistance(rounded, weights.values.quantized) >
         kOtherCodesRatio * squaredDistance(reference, roundedAsStored(weights, reference, unclipped));
}

bool biasesDiffer(const WeightPair& weights) {
  const auto& [reference, quantized] = weights.linear;
  if (!reference.biasKnown || !quantized.biasKnown) return false;
  return sqnrDbOf(toFloat(Tensor::list(reference.bias)), toFloat(Tensor::list(quantized.bias))) < kSameBiasDb;
}

}  // namespace

void examineWeights(Examination& examination) {
  const std::vector<LayerResult>& layers = examination.comparison.layers;
  Suspect suspect{.dependsOnData = false, .remedy = tr("Using the reference's weights")};
  std::vector<double> figures;
  int worst = kNone;
  for (int index = 0; index < layers.size(); ++index) {
    throwIfCancelled();
    if (!layers[index].weights) continue;
    const Layer& layer = examination.layer(index);
    const WeightPair weights = *pairWeights(examination.pair.anatomies(), layer.pair.groups);
    const WeightEvidence evidence = gatherEvidence(examination, index, weights);
    figures.push_back(std::clamp(evidence.actualSqnrDb, -20.0, 100.0));
    if (examineWeightAxis(examination, evidence)) continue;
    const bool weightsDiffer = differ(examination, evidence);
    if (!weightsDiffer) {
      if (!examineWeightRange(examination, evidence)) examineChannelBalance(examination, evidence);
      // A bias that is too small to show in the layer's own error is not worth a trial.
      if (examineBias(examination, evidence) || !biasesDiffer(weights) || layers[index].own.rank() > 20)
        continue;
    }
    suspect.alwaysTold = suspect.alwaysTold || weightsDiffer;
    suspect.explains.insert(index);
    // Unrounded weights would gain on any model with few bits, and so convict a corrected bias.
    suspect.repair.add(weightsDiffer ? withReferenceWeightsAndBias(examination.pair, layer, weights)
                                     : withReferenceBias(examination.pair, layer, weights));
    if (worst == kNone || layers[index].own.rank() < layers[worst].own.rank()) worst = index;
  }
  if (worst == kNone) return;

  const std::string& name = examination.nameOf(worst);
  const std::size_t count = suspect.explains.size();
  suspect.finding = examination.findingAt(
      worst, FindingKind::WeightsDiffer,
      count == 1 ? tr("The weights or bias of “{}” differ from the reference's by more than rounding.", name)
                 : tr("The weights of {} layers differ from the reference's by more than rounding, most of "
                      "all in “{}”.",
                      count, name),
      tr("{} of the {} layers with weights differ. In “{}” the weights keep {} and the layer's own SQNR is "
         "{}. All figures from there on include this difference.",
         count, figures.size(), name, layers[worst].weights->error.text(), layers[worst].own.text()),
      tr("Compare with the float model that this one was made from. If it was fine-tuned or its channels "
         "were rescaled, export the float model after that step."));
  suspect.finding.picture = Picture{.title = tr("The weights against the reference's"),
                                    .xLabel = tr("layer with weights"),
                                    .yLabel = tr("SQNR (dB)"),
                                    .bars = figures};
  // The ranges from there on were calibrated for the other weights.
  const int first = *suspect.explains.begin();
  if (!suspect.alwaysTold) {
    suspect.remedy = tr("Restoring the bias");
  } else if (!examination.comparison.inputsGenerated) {
    suspect.repair.add(
        examination.refitRanges([&](const ActivationRounding& rounding) { return rounding.layer >= first; }));
    if (!examination.roundings.empty())
      suspect.remedy = tr("Using the reference's weights, with ranges to suit,");
  }
  examination.suspects.push_back(std::move(suspect));
}

}  // namespace ql
