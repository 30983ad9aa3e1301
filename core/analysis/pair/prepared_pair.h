#pragma once

#include "core/analysis/pair/compare.h"
#include "core/match/interfaces.h"
#include "core/match/layers.h"

namespace ql {

/// Two models, probed on one sample and matched: what every analysis of a pair starts from.
/// The samples must outlive it.
class PreparedPair {
 public:
  PreparedPair(Sided<ModelPtr> models, const Samples& samples, const CompareOptions& options,
               const Progress& progress);

  const Sided<ModelPtr>& models() const { return models_; }
  const Plan& plan(Side side) const { return *models_[side]->plan; }
  const Anatomy& anatomy(Side side) const { return *anatomies_[side]; }
  Sided<const Anatomy*> anatomies() const { return {&*anatomies_.reference, &*anatomies_.quantized}; }
  const Matching& matching() const { return matching_; }
  /// True when the probe could compute both tensors.
  bool measurable(const TapPair& pair) const;

  const Samples& samples() const { return samples_; }
  std::int64_t sampleCount() const { return samples_.size(); }
  int threadsFor(std::int64_t items) const { return ql::threadsFor(items, options_.threads); }
  Sided<Tensors> inputs(std::int64_t sample) const;
  const InputAdapter& adapter() const { return *adapter_; }
  const Group& groupOf(const Layer& layer, Side side) const {
    return anatomy(side).groups()[layer.pair.groups[side]];
  }

  /// The files' own tensors that a layer or an output is measured at.
  Sided<ValueId> valuesAt(const TapPair& tapped) const {
    return {plan(Side::Reference).valueAt(tapped.taps.reference.slot),
            plan(Side::Quantized).valueAt(tapped.taps.quantized.slot)};
  }

  /// The index in the quantized model's quantizers of what a canonical step rounds or reads, or kNone.
  int quantizerOfStep(StepId step) const;
  int quantizerOf(const Layer& layer) const;

 private:
  Sided<ModelPtr> models_;
  const Samples& samples_;
  CompareOptions options_;

  std::optional<InputAdapter> adapter_;
  Sided<std::optional<Anatomy>> anatomies_;
  Matching matching_;
  std::map<SlotId, int> quantizerOfSlot_;
};

}  // namespace ql
