#pragma once

#include <exception>
#include <map>
#include <unordered_map>

#include "core/runtime/plan.h"

namespace ql {

/// Changes to a private copy of a plan, for trying something out.
struct Edits {
  std::map<StepId, Kernel> kernels;
  std::map<std::pair<StepId, int>, Tensor> operands;  ///< By step and input number.
};

/// What a run needs to know before it starts. Shared by all samples and threads.
class Program {
 public:
  /// Each entry of `wanted` is good for one Execution::take(). The plan must outlive this.
  Program(const Plan& plan, Form form, const Slots& wanted, Edits edits = {});

 private:
  friend class Execution;

  const Plan& plan_;
  Form form_;
  Edits edits_;
  ById<SlotId, int> uses_;
};

/// One pass over one sample. Steps run when their result is asked for, and a tensor is freed after
/// its last use, so that several executions can advance side by side in little memory.
class Execution {
 public:
  explicit Execution(const Program& program);

  /// Sets an input, or replaces what later steps will see in any other slot.
  void feed(SlotId slot, Tensor tensor);
  /// Feeds the graph's inputs, in order.
  void feedInputs(const Tensors& inputs);
  /// Throws NodeFailure if a step on the way fails. Slots that do not depend on it can still be taken.
  Tensor take(SlotId slot);

 private:
  bool settled(SlotId slot) const;
  void compute(SlotId slot);
  void runStep(StepId id);
  Tensor read(SlotId slot) const;
  void release(SlotId slot);

  const Program& program_;
  const Plan& plan_;
  ById<SlotId, Tensor> tensors_;
  ById<SlotId, int> uses_;
  std::unordered_map<SlotId, std::exception_ptr> failures_;
};

/// Runs the plan as written, once.
Tensors runPlan(const Plan& plan, const Tensors& inputs, const Slots& wanted);

}  // namespace ql
