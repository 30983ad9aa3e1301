#pragma once

#include "core/analysis/diagnosis/advice.h"
#include "core/analysis/pair/measure.h"
#include "core/analysis/trials/activation_roundings.h"

namespace ql {

/// A kind, and whether it depends on the data: weights and activations can both be clipped.
using SuspectSort = std::pair<FindingKind, bool>;

/// A fault that local evidence points to, before a trial has shown whether it matters.
struct Suspect {
  Finding finding;
  /// The evidence is far outside what the bit width should give. Only then can it become an error.
  bool strong = true;
  /// The evidence would be another on other inputs, so on generated ones it is a note at most.
  bool dependsOnData = true;
  /// Worth a warning even if the repair does not help.
  bool alwaysTold = false;
  /// It stands for all suspects of its sort.
  bool recurring = false;
  /// Where the evidence is the layer's own SQNR: what that must stay below once other faults are repaired.
  std::optional<double> ownBelowDb;
  Repair repair;
  std::string remedy;      ///< Begins the proof's sentence: "Widening this range".
  std::set<int> explains;  ///< Further layers whose errors this accounts for.

  SuspectSort sort() const { return {finding.kind, dependsOnData}; }
};

/// What each kind of finding looks at, and adds its suspects to.
struct Examination {
  const PreparedPair& pair;
  const Measurements& measurements;
  const Comparison& comparison;
  Toolchain toolchain;
  std::vector<ActivationRounding> roundings;
  std::vector<Suspect> suspects;
  std::vector<Finding> remarks;  ///< Findings that need no trial.

  const Layer& layer(int index) const { return pair.matching().layers[index]; }
  const std::string& nameOf(int index) const { return comparison.shortNameOf(comparison.layers[index]); }
  /// The reference's own values: evidence drawn from them cannot be a symptom of a fault upstream.
  const Histogram& valuesOf(int index) const { return measurements.layers[index].referenceValues(); }
  bool measured(int index) const { return !valuesOf(index).counts.empty(); }
  /// With the place and the toolchain's advice filled in.
  Finding findingAt(int layer, FindingKind kind, std::string title, std::string evidence,
                    const std::string& advice) const;
  /// Fits the range of each quantizer that `chosen` accepts to the reference's values. Biases whose
  /// scale came from a range that was far too wide are restored, as quantizing again would do.
  Repair refitRanges(const std::function<bool(const ActivationRounding&)>& chosen) const;
};

/// One layer's weights, for the kinds that look at those.
struct WeightEvidence {
  int layer = kNone;
  const WeightPair& weights;
  const Quantizer* quantizer = nullptr;  ///< Null unless they are on an integer grid with fixed scales.
  /// The error that rounding the reference's weights with the model's own scales would leave.
  double roundingSqnrDb = kUndefined;
  double actualSqnrDb = kUndefined;
};

// The kinds, one file each. Those for weights return true when they account for the layer's weights.
void examineRanges(Examination& examination);
void examineInputRange(Examination& examination);
void examineMixedRanges(Examination& examination);
void examineLostActivations(Examination& examination);
void examineNonFinite(Examination& examination);
void examineUnexplained(Examination& examination);
void examineSaturatingProducts(Examination& examination);
void examinePair(Examination& examination);
/// Makes one suspect of a kind that many layers show.
void gatherRecurring(Examination& examination);
bool examineWeightAxis(Examination& examination, const WeightEvidence& evidence);
bool examineWeightRange(Examination& examination, const WeightEvidence& evidence);
bool examineChannelBalance(Examination& examination, const WeightEvidence& evidence);
bool examineBias(Examination& examination, const WeightEvidence& evidence);
/// Runs the four above on each layer, and takes what they leave unexplained for weights-differ.
void examineWeights(Examination& examination);

/// True when the layer's bias is quantized, and within a step of the reference's.
bool biasIsOnlyRounded(const PreparedPair& pair, const Layer& layer, const WeightPair& weights);

/// How many times smaller than a range its values may be before that is a fault, and no longer the
/// slack that sound models have: at 8 bits, up to 12 times.
double faultyRatio(const Grid& grid);
/// What a tensor of ordinary spread keeps at this width.
double ordinaryDb(int bits);

/// The largest magnitude in each index of `axis`.
std::vector<double> largestAlong(const Tensor& values, int axis);
double medianOf(std::vector<double> values);
Picture valuesAgainst(const Histogram& values, Range range, std::string title);

}  // namespace ql
