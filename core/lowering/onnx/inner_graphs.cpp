#include "core/lowering/onnx/inner_graphs.h"

#include <algorithm>

#include "core/lowering/onnx/common.h"

namespace ql::onnx_ops {
namespace {

using Attributes = std::map<std::string, Attribute>;

/// Tells an inner graph what is known of an outer slot: lowering needs types, and folds constants.
void bind(Value& inner, const Plan& plan, SlotId outer) {
  if (const std::optional<DType> type = knownType(plan, outer)) inner.type = type;
  if (!plan.isConstant(outer)) return;
  // Computed constants may be large, and are left to the plan that budgets for them.
  const StepId producer = plan.producerOf(outer, Form::Written);
  if (producer == kNone || plan.step(producer).meaning.op == "Identity")
    inner.constant = plan.constant(outer);
}

std::shared_ptr<const Plan> lowerWhole(Graph graph, const Scope& scope) {
  auto plan = lowerInScope(std::make_shared<const Graph>(std::move(graph)), scope);
  if (!plan->refusals().empty()) throw Unsupported(NodeFailure(plan->graph(), plan->refusals()[0]).what());
  return plan;
}

/// Gives attribute references their values, and leaves out the inputs that the caller left out.
Graph instantiate(Graph graph, const Attributes& arguments, const std::set<std::string>& leftOut) {
  const auto isLeftOut = [&](ValueId id) {
    return id != kNone && graph.values[id].producer == kNone && leftOut.contains(graph.values[id].name);
  };
  std::erase_if(graph.captures, isLeftOut);
  for (Node& node : graph.nodes) {
    std::ranges::replace_if(node.inputs, isLeftOut, kNone);
    std::erase_if(node.implicitInputs, isLeftOut);
    for (auto& [name, attribute] : node.attributes) {
      if (auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute))
        *subgraph = std::make_shared<const Graph>(instantiate(**subgraph, arguments, leftOut));
    }
    for (const auto& [name, reference] : node.inFunctions().attributeReferences) {
      if (arguments.contains(reference)) node.attributes[name] = arguments.at(reference);
    }
    if (node.functionDetails) node.functionDetails->attributeReferences.clear();
  }
  return graph;
}

Attributes argumentsOf(NodeLowering& n, const ModelFunction& function) {
  Attributes arguments = function.defaults;
  for (const auto& [name, attribute] : n.node().attributes) {
    n.ignore({name.c_str()});
    arguments[name] = attribute;
  }
  for (const auto& [name, attribute] : arguments) {
    // Its size and depth would escape the limits that the reader checked.
    if (std::holds_alternative<std::shared_ptr<const Graph>>(attribute))
      refuse("a graph as the argument of a function is not supported");
  }
  return arguments;
}

/// `slots` maps those of `inner` that have a place in the outer plan already, and gains the others.
void copySteps(NodeLowering& n, const Plan& inner, ById<SlotId, SlotId>& slots) {
  const auto outer = [&](Slots list) {
    for (SlotId& slot : list) {
      if (slot != kNone && slots[slot] == kNone) {
        const bool stored = inner.isConstant(slot) && inner.producerOf(slot, Form::Written) == kNone &&
                            inner.producerOf(slot, Form::Canonical) == kNone;
        slots[slot] = stored ? n.constant(inner.constant(slot)) : n.temporary();
      }
      if (slot != kNone) slot = slots[slot];
    }
    return list;
  };
  for (const Step& step : inner.steps()) {
    n.only(step.form, [&] {
      n.emitMany(step.meaning, outer(step.inputs), outer(step.outputs), step.kernel, step.kernelName);
    });
  }
}

}  // namespace

void lowerCall(NodeLowering& n, const ModelFunction& function, const Scope& scope) {
  const Graph& declared = *function.body;
  std::set<std::string> leftOut;
  for (std::size_t index = 0; index < declared.inputs.size(); ++index) {
    if (n.optionalInput(index) == kNone) leftOut.insert(declared.values[declared.inputs[index]].name);
  }
  Graph body = instantiate(declared, argumentsOf(n, function), leftOut);
  ById<SlotId, SlotId> slots(body.values.size());
  for (std::size_t index = 0; index < body.inputs.size(); ++index) {
    slots[body.inputs[index]] = n.optionalInput(index);
    bind(body.values[body.inputs[index]], n.plan(), n.optionalInput(index));
  }
  for (std::size_t index = 0; index < body.outputs.size(); ++index) {
    const ValueId output = body.outputs[index];
    if (slots[output] == kNone && body.values[output].producer != kNone) slots[output] = n.output(index);
  }
  const auto plan = lowerWhole(std::move(body), {scope.model, function.opsets});
  slots.resize(plan->slotCount());
  copySteps(n, *plan, slots);
  for (std::size_t index = 0; index < declared.outputs.size(); ++index) {
    const SlotId result = slots[declared.outputs[index]];
    if (wantsOutput(n, index) && result != kNone && result != n.output(index))
      emitIdentity(n, result, n.output(index));
  }
}

Subgraph::Subgraph(NodeLowering& n, const std::string& attribute, const Scope& scope) {
  Graph graph = *n.attribute<std::shared_ptr<const Graph>>(attribute);
  const std::vector<ValueId>& implicit = n.node().implicitInputs;
  for (const ValueId capture : graph.captures) {
    const auto found = std::ranges::find(implicit, n.graph().findValue(graph.values[capture].name));
    require(found != implicit.end(), "tensor '{}' is used, but nothing defines it",
            graph.values[capture].name);
    capturePositions_.push_back(found - implicit.begin());
    bind(graph.values[capture], n.plan(), *found);
  }
  plan_ = lowerWhole(std::move(graph), scope);
  program_ = std::make_shared<const Program>(*plan_, Form::Written, slotsOf(plan_->graph().outputs));
}

Tensors Subgraph::run(const Tensors& inputs, std::span<const Tensor> captured) const {
  Execution execution(*program_);
  execution.feedInputs(inputs);
  for (std::size_t index = 0; index < capturePositions_.size(); ++index)
    execution.feed(graph().captures[index], captured[capturePositions_[index]]);
  Tensors outputs;
  for (const ValueId output : graph().outputs) outputs.push_back(execution.take(output));
  return outputs;
}

}  // namespace ql::onnx_ops
