#include "core/lowering/balancing.h"

#include <set>

namespace ql {

void markBalancing(Plan& plan) {
  std::set<SlotId> balanced;
  for (const StepId id : plan.steps().ids()) {
    const Step& step = plan.step(id);
    if (step.inputs.size() < 2) continue;
    if (rounds(step.meaning.role) && balanced.contains(step.inputs[0]))
      plan.meaningOf(id).insideOperator = true;
    if (step.meaning.op != "Mul" || !plan.isValue(step.inputs[1]) || !plan.value(step.inputs[1]).constant ||
        !plan.value(step.inputs[1]).name.ends_with(kBalanceSuffix))
      continue;
    plan.meaningOf(id) = {.op = kBalanceOp, .role = Role::Move};
    balanced.insert(step.outputs[0]);
  }
}

}  // namespace ql
