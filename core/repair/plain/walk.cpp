#include "core/repair/plain/walk.h"

#include <algorithm>

namespace ql::repair {

Walk::Walk(const Plan& plan, const Tensors& inputs) : plan_(&plan), held_(plan.slotCount()) {
  const Graph& graph = plan.graph();
  Schedule schedule;
  schedule.steps.resize(graph.nodes.size());
  schedule.freedBefore.resize(graph.nodes.size() + 1);
  ById<SlotId, NodeId> lastUse(plan.slotCount());
  for (const StepId id : plan.steps().ids()) {
    const Step& step = plan.step(id);
    if (step.form == Form::Canonical) continue;
    schedule.steps[step.node].push_back(id);
    for (const Slots* slots : {&step.inputs, &step.outputs}) {
      for (const SlotId slot : *slots) {
        if (slot != kNone) lastUse[slot] = step.node;
      }
    }
  }
  for (const ValueId output : graph.outputs) lastUse[output] = kNone;
  for (const SlotId slot : lastUse.ids()) {
    if (lastUse[slot] != kNone) schedule.freedBefore[NodeId(lastUse[slot].index() + 1)].push_back(slot);
  }
  schedule_ = std::make_shared<const Schedule>(std::move(schedule));
  for (std::size_t index = 0; index < inputs.size(); ++index) held_[graph.inputs[index]] = inputs[index];
}

Tensor Walk::read(SlotId slot) const {
  if (slot == kNone) return {};
  return held_[slot] || !plan_->isConstant(slot) ? held_[slot] : plan_->constant(slot);
}

void Walk::step(const Alteration& alteration) {
  for (const SlotId slot : schedule_->freedBefore[next_]) held_[slot] = {};
  std::map<SlotId, Tensor> altered;
  for (auto each = alteration.reads.lower_bound({next_, kNone});
       each != alteration.reads.end() && each->first.first == next_; ++each)
    altered[each->first.second] = each->second(read(each->first.second));

  for (const StepId id : schedule_->steps[next_]) {
    const Step& step = plan_->step(id);
    if (altered.empty() && !step.outputs.empty() && plan_->isConstant(step.outputs[0])) continue;
    Tensors inputs;
    for (const SlotId slot : step.inputs)
      inputs.push_back(altered.contains(slot) ? altered[slot] : read(slot));
    const Tensors outputs = plan_->run(step, step.kernel, inputs);
    for (std::size_t index = 0; index < step.outputs.size(); ++index) {
      if (step.outputs[index] != kNone) held_[step.outputs[index]] = outputs[index];
    }
  }
  for (const ValueId output : plan_->graph().nodes[next_].outputs) {
    if (alteration.results.contains(output)) held_[output] = alteration.results.at(output)(read(output));
  }
  next_ = NodeId(next_.index() + 1);
}

Tensors Walk::finish(const Alteration& alteration) {
  while (!done()) step(alteration);
  Tensors outputs;
  for (const ValueId id : plan_->graph().outputs) outputs.push_back(read(id));
  return outputs;
}

}  // namespace ql::repair
