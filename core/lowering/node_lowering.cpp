#include "core/lowering/node_lowering.h"

#include <algorithm>
#include <utility>

#include "core/base/progress.h"
#include "core/lowering/balancing.h"

namespace ql {

NodeLowering::NodeLowering(Plan& plan, NodeId id) : plan_(plan), id_(id) {}

SlotId NodeLowering::input(std::size_t index) {
  const SlotId slot = optionalInput(index);
  require(slot != kNone, "input {} is missing", index);
  return slot;
}

SlotId NodeLowering::optionalInput(std::size_t index) {
  readInputs_.insert(index);
  const ValueId value = index < node().inputs.size() ? node().inputs[index] : kNone;
  if (value != kNone && !graph().values[value].unusable.empty()) {
    refuse("tensor '{}': {}", graph().values[value].name, graph().values[value].unusable);
  }
  return value;
}

Slots NodeLowering::inputs(std::size_t required, std::size_t total) {
  Slots slots;
  for (std::size_t index = 0; index < total; ++index)
    slots.push_back(index < required ? input(index) : optionalInput(index));
  return slots;
}

SlotId NodeLowering::output(std::size_t index) {
  return index < node().outputs.size() && node().outputs[index] != kNone ? node().outputs[index]
                                                                         : temporary();
}

const Attribute& NodeLowering::readAttribute(const std::string& name) {
  require(has(name), "attribute '{}' is missing", name);
  readAttributes_.insert(name);
  return node().attributes.at(name);
}

std::int64_t NodeLowering::integer(const std::string& name, std::int64_t fallback) {
  return has(name) ? attribute<std::int64_t>(name) : fallback;
}

double NodeLowering::real(const std::string& name, double fallback) {
  return has(name) ? attribute<double>(name) : fallback;
}

std::string NodeLowering::text(const std::string& name, const std::string& fallback) {
  return has(name) ? attribute<std::string>(name) : fallback;
}

Ints NodeLowering::integers(const std::string& name, const Ints& fallback) {
  return has(name) ? attribute<Ints>(name) : fallback;
}

SlotId NodeLowering::emit(Meaning meaning, Slots operands, SlotId result, Function function,
                          std::string kernelName) {
  if (result == kNone) result = temporary();
  Kernel kernel = [function = std::move(function)](const Tensors& in) { return Tensors{function(in)}; };
  emitMany(std::move(meaning), std::move(operands), {result}, std::move(kernel), std::move(kernelName));
  return result;
}

void NodeLowering::emitMany(Meaning meaning, Slots operands, Slots results, Kernel kernel,
                            std::string kernelName) {
  plan_.addStep({.meaning = std::move(meaning),
                 .inputs = std::move(operands),
                 .outputs = std::move(results),
                 .kernel = std::move(kernel),
                 .kernelName = std::move(kernelName),
                 .node = id_,
                 .form = form_});
}

void NodeLowering::only(Form form, const std::function<void()>& emitSteps) {
  const Form outer = std::exchange(form_, form);
  emitSteps();
  form_ = outer;
}

void NodeLowering::checkComplete() const {
  for (const auto& [name, value] : node().attributes) {
    if (!readAttributes_.contains(name)) refuse("attribute '{}' is not supported", name);
  }
  for (std::size_t index = 0; index < node().inputs.size(); ++index) {
    if (node().inputs[index] != kNone && !readInputs_.contains(index))
      refuse("input {} is not supported", index);
  }
  for (std::size_t index = 0; index < node().outputs.size(); ++index) {
    const ValueId value = node().outputs[index];
    if (value == kNone) continue;
    const bool computed =
        plan_.producerOf(value, Form::Written) != kNone && plan_.producerOf(value, Form::Canonical) != kNone;
    if (computed) continue;
    if (!graph().values[value].consumers.empty() || std::ranges::count(graph().outputs, value) > 0)
      refuse("output {} is not computed", index);
  }
}

std::shared_ptr<const Plan> lowerGraph(std::shared_ptr<const Graph> graph,
                                       const std::function<void(NodeLowering&)>& lowerNode) {
  auto plan = std::make_shared<Plan>(std::move(graph));
  for (const NodeId id : plan->graph().nodes.ids()) {
    throwIfCancelled();
    const StepId firstStep = plan->steps().nextId();
    try {
      NodeLowering lowering(*plan, id);
      lowerNode(lowering);
      lowering.checkComplete();
    } catch (const Error& error) {
      plan->refuseNode(id, firstStep, error.what());
    }
  }
  markBalancing(*plan);
  return plan;
}

}  // namespace ql
