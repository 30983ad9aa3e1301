#include "core/lowering/tflite/lower_tflite.h"
#include "core/lowering/tflite/operators.h"
#include "core/lowering/trip_counter.h"
#include "core/runtime/execution.h"

namespace ql::tflite {
namespace {

/// Runs a subgraph as written. Throws Unsupported at once when one of its nodes is.
Kernel subgraphKernel(NodeLowering& n, const std::string& attribute) {
  const auto plan = lowerTfLite({.graph = n.attribute<std::shared_ptr<const Graph>>(attribute)});
  if (std::ranges::count(plan->graph().nodes, "VAR_HANDLE", &Node::op) > 0)
    refuse("variables inside a branch or a loop are not supported");
  if (!plan->refusals().empty()) throw Unsupported(NodeFailure(plan->graph(), plan->refusals()[0]).what());
  return [plan, program = std::make_shared<const Program>(
                    *plan, Form::Written, slotsOf(plan->graph().outputs))](const Tensors& in) {
    Execution execution(*program);
    execution.feedInputs(in);
    Tensors outputs;
    for (const ValueId output : plan->graph().outputs) outputs.push_back(execution.take(output));
    return outputs;
  };
}

bool holds(const Tensors& condition) {
  require(!condition.empty(), "the condition is missing");
  return condition[0].item() != 0;
}

Slots presentInputs(NodeLowering& n) { return n.inputs(n.node().inputs.size(), n.node().inputs.size()); }

void ifOperator(NodeLowering& n) {
  n.emitMany({.op = "If"}, presentInputs(n), slotsOf(n.node().outputs),
             [whenTrue = subgraphKernel(n, "then_subgraph"),
              whenFalse = subgraphKernel(n, "else_subgraph")](const Tensors& in) {
               const Kernel& branch = holds(in) ? whenTrue : whenFalse;
               return branch({in.begin() + 1, in.end()});
             });
}

void whileOperator(NodeLowering& n) {
  n.emitMany({.op = "Loop"}, presentInputs(n), slotsOf(n.node().outputs),
             [condition = subgraphKernel(n, "cond_subgraph"),
              body = subgraphKernel(n, "body_subgraph")](Tensors state) {
               const TripCounter counter;
               while (holds(condition(state))) {
                 TripCounter::count();
                 state = body(state);
               }
               return state;
             });
}

}  // namespace

OperatorTable controlFlowOperators() { return {{"IF", ifOperator}, {"WHILE", whileOperator}}; }

}  // namespace ql::tflite
