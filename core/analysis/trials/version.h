#pragma once

#include "core/analysis/trials/patch.h"

namespace ql {

/// Computes one layer with the reference, from the quantized model's layers before it.
class Recomputation {
 public:
  Recomputation(const PreparedPair& pair, int layer);

  /// The quantized model's slots that it needs.
  const Slots& upstreamSlots() const { return upstreamSlots_; }
  /// Real values, in the reference's layout.
  Tensor compute(const Tensors& referenceInputs, const std::map<SlotId, Tensor>& upstream) const;

 private:
  const PreparedPair& pair_;
  const Layer& layer_;
  std::vector<const Layer*> upstream_;
  Slots upstreamSlots_;
  Program program_;
};

/// The quantized model under one patch, ready to run.
class Version {
 public:
  /// With a `base`, only what differs from that is computed. The pair and the patch must outlive this.
  Version(const PreparedPair& pair, const Patch& patch, const Patch* base, Slots wanted);

  /// The slots that the base's run must supply.
  const Slots& startingSlots() const { return startingSlots_; }
  /// What a run costs: see workOf().
  double work(const ById<StepId, double>& ofSteps) const;

  bool changes(SlotId slot) const { return changed_[slot]; }

  /// The wanted tensors. Those of `known` that this version does not change are used as they are.
  std::map<SlotId, Tensor> run(const Tensors& sample, const std::map<SlotId, Tensor>& known) const;

 private:
  void markChanges(const Patch& base);

  const PreparedPair& pair_;
  const Patch& patch_;
  Slots wanted_;
  std::map<int, Recomputation> recomputations_;
  ById<SlotId, bool> changed_;
  Slots startingSlots_;
  std::optional<Program> program_;
};

}  // namespace ql
