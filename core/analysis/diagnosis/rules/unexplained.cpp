// unexplained: a layer loses far more than its roundings account for.
#include <algorithm>
#include <cmath>

#include "core/analysis/diagnosis/rules/range_fit.h"
#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// Sums that cancel raise the weights' noise well above their own figure, in sound layers too.
constexpr double kFarBelowDb = 20;
/// Nothing amplifies the rounding of the layer's own result, but its figure is an estimate.
constexpr double kBelowOwnRangeDb = 10;
constexpr double kFloatLayerDb = 45;
constexpr std::size_t kMostTried = 3;

struct Expectation {
  double ordinaryDb = kFloatLayerDb;
  double faultyDb = kFloatLayerDb - kFarBelowDb;
};

std::vector<Expectation> expectations(const Examination& examination) {
  const Comparison& comparison = examination.comparison;
  std::vector<Expectation> expected(comparison.layers.size());
  const auto lower = [&](int layer, double decibels, double marginDb = kFarBelowDb) {
    if (layer == kNone) return;
    expected[layer] = {std::fmin(expected[layer].ordinaryDb, decibels),
                       std::fmin(expected[layer].faultyDb, decibels - marginDb)};
  };
  for (const ActivationRounding& rounding : examination.roundings) {
    lower(rounding.layer, ordinaryDb(rounding.quantizer->quantization.grid.bits()));
    if (canJudgeRange(examination, rounding))
      lower(rounding.layer, rangeFitOf(examination, rounding).sqnrDb, kBelowOwnRangeDb);
  }
  // A rounding whose loss was measured is explained by that.
  for (const Suspect& suspect : examination.suspects) {
    for (const int layer :
         suspect.byShare&& suspect.finding.kind == FindingKind::Outliers ? suspect.explains : std::set<int>())
      lower(layer, -HUGE_VAL);
  }
  // Weights, and roundings that make no layer, count in the operators that read them.
  for (const Quantizer& quantizer : comparison.models.quantized->quantizers) {
    for (const NodeId reader : quantizer.readers)
      lower(comparison.layerOfNode.quantized[reader], ordinaryDb(quantizer.quantization.grid.bits()));
  }
  for (int index = 0; index < expected.size(); ++index) {
    if (const auto& weights = comparison.layers[index].weights) lower(index, weights->error.sqnrDb);
  }
  return expected;
}

}  // namespace

void examineUnexplained(Examination& examination) {
  const std::vector<Expectation> expected = expectations(examination);
  std::size_t tried = 0;
  std::vector<int> layers = worstLayers(examination.comparison, expected.size());
  std::ranges::stable_sort(layers, {},
                           [&](int index) { return examination.comparison.layers[index].own.rank(); });
  for (const int index : layers) {
    const LayerResult& layer = examination.comparison.layers[index];
    if (layer.own.outcome != Outcome::Measured || layer.doubtful ||
        layer.own.sqnrDb > expected[index].faultyDb)
      continue;
    if (++tried > kMostTried) break;
    Suspect suspect{.finding = examination.findingAt(
                        index, FindingKind::Unexplained,
                        tr("“{}” loses far more than its bit width should.", examination.nameOf(index)),
                        tr("Its own SQNR is {}, where its roundings account for about {}. Its range and "
                           "weights look right.",
                           layer.own.text(), formatDecibels(expected[index].ordinaryDb)),
                        tr("Compare the attributes, constants and scales of the two nodes, look for outliers "
                           "in its input, or leave it in float.")),
                    .ownBelowDb = expected[index].faultyDb,
                    .fixes = {examination.fixAt(FixKind::FloatTensors, {index}),
                              examination.fixAt(FixKind::FloatNodes, {index}),
                              examination.fixAt(FixKind::RestoreNodes, {index})},
                    .remedy = tr("Computing this layer as the reference does")};
    suspect.finding.picture = Picture{.title = tr("The layer's accumulated error"),
                                      .xLabel = tr("quantized − reference"),
                                      .yLabel = tr("count"),
                                      .histogram = layer.errors};
    examination.suspects.push_back(std::move(suspect));
  }
}

}  // namespace ql
