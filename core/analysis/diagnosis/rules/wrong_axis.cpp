// wrong-axis: scales that were computed along one axis are applied along another.
#include <cmath>

#include "core/analysis/diagnosis/rules/rules.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"

namespace ql {
namespace {

/// Half the squared error.
constexpr double kClearlyBetterDb = 3;
/// Another rule for ties, or float arithmetic, changes a rounding's error by less.
constexpr double kSameRoundingDb = 1;
/// Codes that keep less of the weights were not made from them.
constexpr double kRelatedDb = 6;

/// In octaves. Scales fitted to an axis are proportional to its largest weights.
double misfit(const Quantization& quantization, const std::vector<double>& largest) {
  std::vector<double> ratios;
  for (std::size_t index = 0; index < largest.size(); ++index) {
    const double scale = std::abs(quantization.scale.at(static_cast<std::int64_t>(index)));
    if (largest[index] > 0 && scale > 0) ratios.push_back(std::log2(scale / largest[index]));
  }
  const double typical = medianOf(ratios);
  double sum = 0;
  for (const double ratio : ratios) sum += std::min(std::abs(ratio - typical), 1.0);
  return sum / static_cast<double>(ratios.size());
}

void examineAxisOf(Examination& examination, const WeightEvidence& evidence) {
  if (evidence.quantizer == nullptr) return;
  const Quantization& given = evidence.quantizer->quantization;

  if (given.perTensor() || given.grid.blockSize > 0 || std::isnan(evidence.roundingSqnrDb)) return;
  // Sound weights are no closer to the reference when read the other way.
  if (evidence.actualSqnrDb > ordinaryDb(given.grid.bits())) return;
  const WeightPair weights = examination.weightsOf(evidence);
  const auto rank = static_cast<int>(weights.shape.size());
  const int declared = resolveAxis(given.grid.axis, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (axis == declared || weights.shape[axis] != given.scale.size()) continue;
    Quantization turned = given;
    turned.grid.axis = axis;
    const Tensor rounded = roundedAsStored(weights, weights.values.reference, turned);
    const double turnedSqnrDb = sqnrDbOf(weights.values.reference, rounded);
    const Tensor stored = fromOutputMajor(weights.values.reference, weights.layout, weights.shape);
    const std::vector<double> largest = largestAlong(stored, declared);
    const bool scalesFollowOtherAxis = misfit(given, largestAlong(stored, axis)) < misfit(given, largest) / 2;
    if (!scalesFollowOtherAxis || turnedSqnrDb < evidence.actualSqnrDb + kClearlyBetterDb) continue;
    // Other weights' scales may follow that axis by chance, but their codes are not the reference's.
    const Tensor codes =
        quantize(fromOutputMajor(weights.values.quantized, weights.layout, weights.shape), given);
    const bool madeAsDeclared = evidence.actualSqnrDb > evidence.roundingSqnrDb - kSameRoundingDb;
    if (!madeAsDeclared && sqnrDbOf(stored, dequantize(codes, turned)) <
                               std::max(kRelatedDb, evidence.actualSqnrDb + kClearlyBetterDb))
      continue;

    Suspect suspect{
        .finding = examination.findingAt(
            evidence.layer, FindingKind::WrongAxis,
            tr("The weight scales of “{}” are applied along the wrong axis.",
               examination.nameOf(evidence.layer)),
            tr("The file applies them along axis {}, but they follow the weights' size along axis {}. The "
               "weights keep {}, and would keep {}.",
               declared, axis, formatDecibels(evidence.actualSqnrDb), formatDecibels(turnedSqnrDb)),
            tr("Set the axis of this quantizer to {}; it may have been lost when the weights were "
               "transposed.",
               axis)),
        .dependsOnData = false,
        .alwaysTold = true,
        .ofWeights = true,
        .fixes = {examination.fixAt(FixKind::TurnWeightScales, {evidence.layer})},
        .remedy = tr("Using the right axis"),
        .covers = {evidence.layer}};
    suspect.fixes[0].axis = axis;
    std::vector<double> ratios;
    ratios.reserve(largest.size());
    for (std::size_t index = 0; index < largest.size(); ++index)
      ratios.push_back(largest[index] / given.rangeAt(static_cast<std::int64_t>(index)).second);
    suspect.finding.picture =
        Picture{.title = tr("Each channel's largest weight, as a share of the range it is given"),
                .xLabel = tr("channel"),
                .yLabel = tr("share"),
                .bars = ratios,
                .band = std::pair(0.9, 1.1),
                .bandLabel = tr("as it should be")};
    examination.suspects.push_back(std::move(suspect));
    return;
  }
}

}  // namespace

void examineWeightAxes(Examination& examination) {
  for (const WeightEvidence& evidence : examination.weights) examineAxisOf(examination, evidence);
}

}  // namespace ql
