#include "core/analysis/diagnosis/kinds.h"

#include <algorithm>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

using enum FindingKind;

constexpr KindOfFinding kKinds[]{
    {SameFile, "same-file", trLater("The same file twice"), nullptr},
    {DifferentNetworks, "different-networks", trLater("Different networks"), nullptr},
    {ReferenceQuantized, "reference-quantized", trLater("A quantized reference"), nullptr},
    {Invalid, "invalid", trLater("An invalid file"), nullptr},
    {HugeConstant, "huge-constant", trLater("A huge constant"), examineHugeConstants},
    {Uncalibrated, "uncalibrated", trLater("Ranges that no data set"), examineCalibration},
    {InputRange, "input-range", trLater("Calibrated on other data"), examineInputRange},
    {GraphDiffers, "graph-differs", trLater("The graphs differ"), examineGraphs},
    {WrongAxis, "wrong-axis", trLater("Scales along the wrong axis"), examineWeightAxes},
    {WeightsDiffer, "weights-differ", trLater("Other weights"), examineOtherWeights},
    {BiasScale, "bias-scale", trLater("A bias with the wrong scale"), examineBiases},
    {ActivationLost, "activation-lost", trLater("A lost activation"), examineLostActivations},
    {NonFinite, "non-finite", trLater("NaN or infinity"), examineNonFinite},
    {MixedRanges, "mixed-ranges", trLater("Parts of very different size"), examineMixedRanges},
    {Clipping, "clipping", trLater("A range that is too narrow"), examineRanges},
    {WideRange, "wide-range", trLater("A range that is too wide"), examineWeightRanges},
    {ChannelImbalance, "channel-imbalance", trLater("Weight channels of very different size"),
     examineChannelBalance},
    {Outliers, "outliers", trLater("Outliers set a scale"), examineLargestShares},
    {Amplified, "amplified", trLater("A rounding that is magnified"), nullptr},
    {Unexplained, "unexplained", trLater("An unexplained loss"), examineUnexplained},
    {Spread, "spread", trLater("No place stands out"), nullptr},
    {NotQuantized, "not-quantized", trLater("Weights left in float"), examineFloatWeights},
    {RuntimeRisk, "runtime-risk", trLater("A risk in some runtimes"), examineRuntimeRisks},
    {DeviceDiffers, "device-differs", trLater("The device departs from the file"), nullptr},
    {ScaleMismatch, "scale-mismatch", trLater("Codes read with another scale"), nullptr},
    {InitialRange, "initial-range", trLater("Ranges that were never trained"), nullptr},
    {BadSample, "bad-sample", trLater("Samples left out"), examineSamples},
};
static_assert(std::size(kKinds) == static_cast<std::size_t>(FindingKind::Count), "each kind needs its row");

}  // namespace

std::span<const KindOfFinding> kindsOfFinding() { return kKinds; }

int precedenceOf(FindingKind kind) {
  return static_cast<int>(std::ranges::find(kKinds, kind, &KindOfFinding::kind) - kKinds);
}

const char* nameOf(FindingKind kind) { return kKinds[precedenceOf(kind)].name; }

std::string titleOf(FindingKind kind) { return tr(kKinds[precedenceOf(kind)].title); }

std::optional<FindingKind> kindNamed(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kKinds, [&](const KindOfFinding& row) { return row.name == name; });
  return found == std::end(kKinds) ? std::nullopt : std::optional(found->kind);
}

}  // namespace ql
