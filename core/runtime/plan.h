#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "core/base/error.h"
#include "core/runtime/step.h"

namespace ql {

/// A node that cannot run, and why.
struct Refusal {
  NodeId node = kNone;
  std::string reason;
  bool forMemory = false;
};

/// What a run throws when a step fails. The message names the node.
class NodeFailure : public Error {
 public:
  NodeFailure(const Graph& graph, Refusal refusal);
  const Refusal& refusal() const { return *refusal_; }

 private:
  std::shared_ptr<const Refusal> refusal_;  // Copying an exception must not throw.
};

/// A graph as steps that call kernels. Lowering fills it; after that it is shared as const.
class Plan {
 public:
  explicit Plan(std::shared_ptr<const Graph> graph);

  const Graph& graph() const { return *graph_; }
  /// Each comes after the steps that it reads from.
  const ById<StepId, Step>& steps() const { return steps_; }
  const Step& step(StepId id) const { return steps_[id]; }
  /// Nodes that lowering turned down. Each has a step that fails when run.
  const std::vector<Refusal>& refusals() const { return refusals_; }

  int slotCount() const { return static_cast<int>(slots_.size()); }
  bool isValue(SlotId slot) const { return graph_->values.has(ValueId(slot.index())); }
  /// kNone for a temporary.
  ValueId valueAt(SlotId slot) const { return isValue(slot) ? ValueId(slot.index()) : kNone; }
  /// Of a slot that isValue().
  const Value& value(SlotId slot) const { return graph_->values[ValueId(slot.index())]; }
  /// `form` is Written or Canonical.
  StepId producerOf(SlotId slot, Form form) const { return slots_[slot].producers[static_cast<int>(form)]; }
  /// True when the slot depends on no input of the graph.
  bool isConstant(SlotId slot) const { return slot != kNone && slots_[slot].isConstant; }
  /// True for a constant that no step computes.
  bool isStored(SlotId slot) const {
    return isConstant(slot) && slots_[slot].producers == std::array<StepId, 2>();
  }
  /// Computed on first use, and kept while the cache has room. Absent for kNone.
  Tensor constant(SlotId slot) const;

  /// Frees the constants that were computed. They are computed again when they are asked for.
  void forgetFolded() const;

  /// Runs `kernel` in place of the step's own, rounds narrow float results and names the node on failure.
  Tensors run(const Step& step, const Kernel& kernel, const Tensors& inputs) const;

  SlotId addTemporary();
  SlotId addConstant(Tensor tensor);
  void addStep(Step step);
  /// For what only shows once the steps after it are known.
  Meaning& meaningOf(StepId id) { return steps_[id].meaning; }
  /// Takes back the steps from `firstStep` on, and puts one that fails in their place.
  void refuseNode(NodeId node, StepId firstStep, const std::string& reason);

 private:
  struct Slot {
    std::array<StepId, 2> producers;
    bool isConstant = false;
    Tensor constant;
  };
  Tensor held(SlotId slot) const;
  Tensor fold(SlotId slot) const;

  std::shared_ptr<const Graph> graph_;
  ById<StepId, Step> steps_;
  std::vector<Refusal> refusals_;
  mutable ById<SlotId, Slot> slots_;
  mutable std::mutex foldingMutex_;
  mutable std::int64_t foldedBytes_ = 0;
};

}  // namespace ql
