#include "core/runtime/execution.h"

#include <algorithm>

namespace ql {

Program::Program(const Plan& plan, Form form, const Slots& wanted, Edits edits)
    : plan_(plan), form_(form), edits_(std::move(edits)), uses_(plan.slotCount()) {
  for (const SlotId slot : wanted) ++uses_[slot];
  for (const StepId id : plan.steps().ids().reversed()) {
    const Step& step = plan.step(id);
    if (step.form != form && step.form != Form::Both) continue;
    if (std::ranges::none_of(step.outputs, [&](SlotId out) { return out != kNone && uses_[out] > 0; }))
      continue;
    for (const SlotId input : step.inputs) {
      if (input != kNone) ++uses_[input];
    }
  }
}

Execution::Execution(const Program& program)
    : program_(program), plan_(program.plan_), tensors_(plan_.slotCount()), uses_(program.uses_) {}

void Execution::feed(SlotId slot, Tensor tensor) {
  if (uses_[slot] > 0) tensors_[slot] = std::move(tensor);
}

void Execution::feedInputs(const Tensors& inputs) {
  const std::vector<ValueId>& slots = plan_.graph().inputs;
  require(inputs.size() == slots.size(), "the graph takes {} inputs, but got {}", slots.size(),
          inputs.size());
  for (std::size_t index = 0; index < slots.size(); ++index) feed(slots[index], inputs[index]);
}

Tensor Execution::take(SlotId slot) {
  compute(slot);
  Tensor tensor = read(slot);
  release(slot);
  return tensor;
}

bool Execution::settled(SlotId slot) const {
  return slot == kNone || tensors_[slot] || plan_.isConstant(slot) || failures_.contains(slot) ||
         plan_.producerOf(slot, program_.form_) == kNone;
}

void Execution::compute(SlotId slot) {
  if (settled(slot)) return;
  // Each with how many of its step's inputs are settled.
  for (std::vector<std::pair<SlotId, std::size_t>> pending{{slot, 0}}; !pending.empty();) {
    const StepId id = plan_.producerOf(pending.back().first, program_.form_);
    const Slots& inputs = plan_.step(id).inputs;
    std::size_t& next = pending.back().second;
    while (next < inputs.size() && settled(inputs[next])) ++next;
    if (next < inputs.size()) {
      pending.emplace_back(inputs[next], 0);
    } else {
      runStep(id);
      pending.pop_back();
    }
  }
}

void Execution::runStep(StepId id) {
  const Step& step = plan_.step(id);
  const Slots& slots = step.inputs;
  const Edits& edits = program_.edits_;
  try {
    Tensors inputs;
    inputs.reserve(slots.size());
    for (int index = 0; index < slots.size(); ++index) {
      const auto edited = edits.operands.find({id, index});
      inputs.push_back(edited != edits.operands.end() ? edited->second : read(slots[index]));
    }
    const auto edited = edits.kernels.find(id);
    Tensors outputs = plan_.run(step, edited != edits.kernels.end() ? edited->second : step.kernel, inputs);
    for (std::size_t index = 0; index < step.outputs.size(); ++index) {
      const SlotId output = step.outputs[index];
      if (output != kNone && !tensors_[output]) feed(output, std::move(outputs[index]));
    }
  } catch (const Error&) {
    for (const SlotId output : step.outputs) {
      if (output != kNone) failures_[output] = std::current_exception();
    }
  }
  for (const SlotId input : slots) release(input);
}

Tensor Execution::read(SlotId slot) const {
  if (slot == kNone) return {};
  if (tensors_[slot]) return tensors_[slot];
  if (plan_.isConstant(slot)) return plan_.constant(slot);
  if (const auto failure = failures_.find(slot); failure != failures_.end())
    std::rethrow_exception(failure->second);
  const Value value = plan_.isValue(slot) ? plan_.value(slot) : Value{};
  if (!value.unusable.empty()) refuse("tensor '{}': {}", value.name, value.unusable);
  fail("tensor '{}' was given no value", value.name);
}

void Execution::release(SlotId slot) {
  if (slot != kNone && --uses_[slot] <= 0) tensors_[slot] = {};
}

Tensors runPlan(const Plan& plan, const Tensors& inputs, const Slots& wanted) {
  const Program program(plan, Form::Written, wanted);
  Execution execution(program);
  execution.feedInputs(inputs);
  Tensors results;
  for (const SlotId slot : wanted) results.push_back(execution.take(slot));
  return results;
}

}  // namespace ql
