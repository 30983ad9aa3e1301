#pragma once

#include "core/runtime/plan.h"

namespace ql::repair {

/// A few tensors of a float model, changed as one rounding would.
struct Alteration {
  using Change = std::function<Tensor(const Tensor&)>;
  std::map<std::pair<NodeId, ValueId>, Change> reads;  ///< As one node sees it.
  std::map<ValueId, Change> results;                   ///< As all do.
};

/// Runs a model node by node, holding only what later nodes need. So a copy is cheap, and can go on
/// otherwise.
class Walk {
 public:
  /// The plan must outlive it.
  Walk(const Plan& plan, const Tensors& inputs);

  /// The node that runs next.
  NodeId position() const { return next_; }
  bool done() const { return !plan_->graph().nodes.has(next_); }
  void step(const Alteration& alteration = {});
  /// Runs the rest, and gives the graph's outputs.
  Tensors finish(const Alteration& alteration = {});
  /// An input of the next node, or a result of the last one.
  Tensor valueOf(ValueId id) const { return read(id); }

 private:
  struct Schedule {
    ById<NodeId, std::vector<StepId>> steps;
    ById<NodeId, Slots> freedBefore;
  };
  Tensor read(SlotId slot) const;

  const Plan* plan_;
  std::shared_ptr<const Schedule> schedule_;
  ById<SlotId, Tensor> held_;
  NodeId next_{0};
};

}  // namespace ql::repair
