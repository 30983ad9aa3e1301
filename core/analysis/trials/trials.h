#pragma once

#include "core/analysis/pair/measure.h"
#include "core/analysis/trials/patch.h"

namespace ql {

/// How one version of the quantized model did.
struct Score {
  std::vector<ErrorSums> targets;  ///< Empty if it could not run.
  Judgement judgement;
  /// The mean over samples of the first target's SQNR, which one large sample cannot dominate.
  double typicalDb = 0;
  /// Of the watched layer, if there is one.
  ErrorSums own{kNone};
  Histogram ownErrors;
  Histogram values;

  /// The SQNR of the worst target; see formatDecibels() for the special values.
  double worstDb() const;
  bool ran() const { return !targets.empty(); }
};

/// By how much a task's loss falls. Finite, and 0 where either is not known.
double taskGainDb(const Judgement& before, const Judgement& after);

/// What a change did to the target, or the slice of one, that it helped most.
struct Gain {
  double beforeDb = kUndefined;
  double afterDb = kUndefined;
  bool ofSlice = false;
  bool ofOutput = true;   ///< False for a layer that stands in for the outputs.
  ValueId value = kNone;  ///< The reference's tensor that gained.
  /// Finite, so that gains can be ranked: curing a non-finite output beats all else.
  double decibels = 0;
  double taskDb = 0;
  Judgement before;
  Judgement after;

  /// Most of the answers that were lost are back.
  bool bringsAnswersBack() const;
};

/// Runs versions of the quantized model in its canonical form, and scores them against the reference.
/// They are judged by the outputs or, where those come out of a selection such as box suppression or
/// cannot be computed, by the layers before.
class Trials {
 public:
  Trials(const PreparedPair& pair, Progress& progress, std::map<std::int64_t, KeptTensors> kept = {});

  /// Scores `base`, then each variant, on so many samples. A variant runs only from where it
  /// differs from the base. For `watched`, the layer's own error is taken too.
  std::vector<Score> run(const std::string& stage, const Patch& base, const std::vector<Patch>& variants,
                         std::int64_t samples, int watched = kNone);

  Gain gain(const Score& before, const Score& after) const;
  std::int64_t mostSamples() const { return std::min(kTrialSamples, pair_.sampleCount()); }
  /// Runs `patch` on so many samples, and hands over the wanted tensors of each in turn.
  void observe(const Patch& patch, const Slots& wanted, std::int64_t samples,
               const std::function<void(const std::map<SlotId, Tensor>&)>& visit);

  /// In whole runs of the model on one sample.
  double runsSpent() const { return runsSpent_; }
  /// What so many passes over mostSamples() take, or more for a model so small that it does not matter.
  double runsWithin(double passes) const;
  /// Why the first version failed that could not run; empty if all did.
  const std::string& failure() const { return failure_; }

  /// How many values the smallest of the judged tensors has.
  std::int64_t smallestTarget() const;

  struct Target {
    const TapPair* taps = nullptr;
    int sliceAxis = kNone;
    bool isOutput = true;
  };

 private:
  std::map<SlotId, Tensor> referenceTensors(std::int64_t sample, const Tensors& inputs);
  Slots judgedSlots(Side side) const;

  const PreparedPair& pair_;
  Progress& progress_;
  std::vector<Target> targets_;
  std::map<std::int64_t, KeptTensors> kept_;
  ById<StepId, double> workOfStep_;
  double workOfRun_ = 0;
  double runsSpent_ = 0;
  std::string failure_;
};

}  // namespace ql
