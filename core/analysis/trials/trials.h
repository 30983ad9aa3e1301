#pragma once

#include "core/analysis/pair/measure.h"
#include "core/analysis/trials/repair.h"

namespace ql {

/// How one version of the quantized model did.
struct Score {
  std::vector<ErrorSums> targets;  ///< Empty if it could not run.
  /// Of the watched layer, if there is one.
  ErrorSums own{kNone};
  Histogram ownErrors;
  Histogram values;

  /// The SQNR of the worst target; see formatDecibels() for the special values.
  double worstDb() const;
};

/// What a change did to the target, or the slice of one, that it helped most.
struct Gain {
  double beforeDb = kUndefined;
  double afterDb = kUndefined;
  bool ofSlice = false;
  bool ofOutput = true;   ///< False for a layer that stands in for the outputs.
  ValueId value = kNone;  ///< The reference's tensor that gained.
  /// Finite, so that gains can be ranked: curing a non-finite output beats all else.
  double decibels = 0;
};

/// Runs versions of the quantized model in its canonical form, and scores them against the reference.
/// They are judged by the outputs or, where those come out of a selection such as box suppression or
/// cannot be computed, by the layers before.
class Trials {
 public:
  Trials(const PreparedPair& pair, Progress& progress, std::vector<KeptTensors> kept = {});

  /// Scores `base`, then each variant, on the first `samples`. A variant runs only from where it
  /// differs from the base. For `watched`, the layer's own error is taken too.
  std::vector<Score> run(const Repair& base, const std::vector<Repair>& variants, std::int64_t samples,
                         int watched = kNone);

  Gain gain(const Score& before, const Score& after) const;
  std::int64_t mostSamples() const { return std::min(kTrialSamples, pair_.sampleCount()); }
  /// How many values the smallest of the judged tensors has.
  std::int64_t smallestTarget() const;

  struct Target {
    const TapPair* taps = nullptr;
    int sliceAxis = kNone;
    bool isOutput = true;
  };

 private:
  Tensors referenceValues(std::int64_t chosen, const Tensors& inputs);

  const PreparedPair& pair_;
  Progress& progress_;
  std::vector<Target> targets_;
  std::vector<KeptTensors> kept_;
};

}  // namespace ql
