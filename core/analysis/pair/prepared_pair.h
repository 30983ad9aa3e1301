#pragma once

#include "core/analysis/pair/compare.h"
#include "core/analysis/tasks/judge.h"
#include "core/match/interfaces.h"
#include "core/match/layers.h"
#include "core/match/weights.h"

namespace ql {

/// Two models, probed on one sample and matched: what every analysis of a pair starts from.
/// The samples must outlive it.
class PreparedPair {
 public:
  PreparedPair(Sided<ModelPtr> models, const Samples& samples, const CompareOptions& options,
               const Progress& progress);
  /// For an analysis that follows up a comparison. Throws unless the samples give the same layers again.
  PreparedPair(const Comparison& comparison, const Samples& samples, const CompareOptions& options,
               const Progress& progress);
  PreparedPair(const PreparedPair&) = delete;
  PreparedPair& operator=(const PreparedPair&) = delete;

  const Sided<ModelPtr>& models() const { return models_; }
  const Plan& plan(Side side) const { return *models_[side]->plan; }
  const Anatomy& anatomy(Side side) const { return *anatomies_[side]; }
  Sided<const Anatomy*> anatomies() const { return {&*anatomies_.reference, &*anatomies_.quantized}; }
  /// See Anatomy::forgetGlimpses().
  void forgetGlimpses() {
    for (const Side side : kSides) anatomies_[side]->forgetGlimpses();
  }
  const Matching& matching() const { return matching_; }
  const Judge& judge() const { return *judge_; }
  /// True when the probe could compute both tensors.
  bool measurable(const TapPair& pair) const;
  Sided<ValueId> valuesAt(const TapPair& pair) const;

  const Samples& samples() const { return samples_; }
  /// Why samples are left out, by their index.
  const std::map<std::int64_t, std::string>& leftOut() const { return leftOut_; }
  void leaveOut(const std::map<std::int64_t, std::string>& more) {
    leftOut_.insert(more.begin(), more.end());
  }
  /// Of those that are not left out.
  std::int64_t sampleCount() const { return samples_.size() - std::ssize(leftOut_); }
  /// Up to `count` of those, spread evenly, since samples often come sorted by class. Fewer are a subset of
  /// more.
  Ints someSamples(std::int64_t count) const;
  /// Throws an Error if it cannot be read, or holds NaN.
  Tensors read(std::int64_t sample) const;
  Sided<Tensors> inputsFor(const Tensors& sample) const;
  /// For each row of the sample; negative where it has none.
  Ints labelsOf(std::int64_t sample) const;
  /// An output without the rows that only fill up a last batch.
  Tensor withoutFiller(const Tensor& output, std::int64_t sample) const;

  int threadsFor(std::int64_t items) const { return ql::threadsFor(items, options_.threads); }
  const InputAdapter& adapter() const { return *adapter_; }

  const Group& groupOf(const Layer& layer, Side side) const {
    return anatomy(side).groups()[layer.pair.groups[side]];
  }
  /// Nothing unless both models' layers have weights of one size.
  std::optional<WeightPair> weightsOf(const Layer& layer) const;
  /// The index in the quantized model's quantizers of what a canonical step rounds or reads, or kNone.
  int quantizerOfStep(StepId step) const;
  int quantizerOf(const Layer& layer) const;

 private:
  void prepare(const Progress& progress);
  Tensors firstUsableSample();

  Sided<ModelPtr> models_;
  const Samples& samples_;
  CompareOptions options_;
  std::map<std::int64_t, std::string> leftOut_;
  std::optional<InputAdapter> adapter_;
  Sided<std::optional<Anatomy>> anatomies_;
  Matching matching_;
  std::optional<Judge> judge_;
  std::map<SlotId, int> quantizerOfSlot_;
};

}  // namespace ql
