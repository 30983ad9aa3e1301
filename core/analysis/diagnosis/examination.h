#pragma once

#include "core/analysis/diagnosis/weight_evidence.h"
#include "core/analysis/pair/measure.h"
#include "core/analysis/trials/activation_roundings.h"
#include "core/analysis/trials/settings.h"
#include "core/analysis/trials/shares.h"
#include "core/stats/extremes.h"

namespace ql {

struct RangeFit;

/// A kind, and whether it depends on the data: weights and activations can both be clipped.
using SuspectSort = std::pair<FindingKind, bool>;

/// A fault that local evidence points to, before a trial has shown whether it matters.
struct Suspect {
  Finding finding;
  /// The evidence is far outside what the bit width should give. Only then can it become an error.
  bool strong = true;
  /// The evidence would be another on other inputs, so on generated ones it is a note at most.
  bool dependsOnData = true;
  /// Worth a warning even if the fix does not help.
  bool alwaysTold = false;
  bool ofWeights = false;
  /// No rule suspected it: its share of the loss did. It is tried once the others leave the answers harmed.
  bool byShare = false;
  /// It stands for all suspects of its sort.
  bool recurring = false;
  /// Where the evidence is the layer's own SQNR: what that must stay below once other faults are repaired.
  std::optional<double> ownBelowDb;
  Fixes fixes;
  std::string remedy;      ///< Begins the proof's sentence: "Widening this range".
  std::set<int> explains;  ///< Further layers whose errors this accounts for.

  /// Layers where it is the deeper cause: suspects of later kinds give way there.
  std::set<int> covers;
  /// The sites that are at fault, where that is certain enough to try them in a model that is otherwise
  /// float.
  std::vector<int> roundings;

  std::set<int> layers() const;
  SuspectSort sort() const { return {finding.kind, dependsOnData}; }
};

/// What each kind of finding looks at, and adds its suspects to.
struct Examination {
  const PreparedPair& pair;
  const Measurements& measurements;
  const Comparison& comparison;
  Patcher& patcher;
  const RoundingSites& sites;
  const std::vector<ActivationRounding>& roundings;
  Trials& trials;
  SiteLosses losses;
  std::vector<WeightEvidence> weights;
  std::vector<std::shared_ptr<const RangeFit>> rangeFits;  ///< For each of `roundings`: see rangeFitOf().
  std::vector<Suspect> suspects;
  std::vector<Finding> remarks;  ///< Findings that need no trial.

  const Layer& layer(int index) const { return pair.matching().layers[index]; }
  const std::string& nameOf(int index) const { return comparison.shortNameOf(comparison.layers[index]); }
  /// The reference's own values: evidence drawn from them cannot be a symptom of a fault upstream.
  Histogram valuesOf(int index) const { return measurements.references[index].histogram(); }
  bool measured(int index) const { return measurements.references[index].anyFinite(); }
  bool harmed() const { return isHarmed(comparison.verdict.answers); }
  /// Never packed.
  WeightPair weightsOf(const WeightEvidence& evidence) const;

  /// With the place filled in.
  Finding findingAt(int layer, FindingKind kind, std::string title, std::string evidence,
                    const std::string& advice) const;
  Fix fixAt(FixKind kind, const std::vector<int>& layers) const {
    return ql::fixAt(comparison, kind, layers);
  }
  /// For the layers from `first` on. Nothing where they have no ranges, or the inputs were generated.
  Fixes rangesToSuit(int first) const;
};

/// Makes one suspect of a kind that many layers show.
void gatherRecurring(Examination& examination);

/// Settings of the whole model are ranked on so many.
std::int64_t samplesOfSettings(const Examination& examination);

/// How many times smaller than a range its values may be before that is a fault, and no longer the
/// slack that sound models have: at 8 bits, up to 12 times.
double faultyRatio(const Grid& grid);
constexpr double kDbPerBit = 6.02;
/// What a tensor of ordinary spread keeps at this width.
double ordinaryDb(int bits);

/// As largestAlong() axis 0, of output-major weights that may be a packed matrix.
std::vector<double> largestOfChannels(const Tensor& weights);
/// Counted from 0. Reorders the values.
double nthSmallest(std::vector<double>& values, std::size_t place);
double medianOf(std::vector<double> values);
Picture valuesAgainst(const Histogram& values, Range range, std::string title);

}  // namespace ql
