#include "core/runtime/plan.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/tensor/narrow_floats.h"

namespace ql {
namespace {

/// Dequantized weights take four times their file's size. Past this they are recomputed for each
/// sample, so that a large model needs little more memory than its file.
constexpr std::int64_t kFoldedBytesKept = std::int64_t{384} << 20;
constexpr std::int64_t kAlwaysKeptBytes = 64 << 10;

}  // namespace

NodeFailure::NodeFailure(const Graph& graph, Refusal refusal)
    : Error(
          tr("node '{}' ({}): {}", graph.labelOf(refusal.node), graph.nodes[refusal.node].op, refusal.reason),
          refusal.forMemory),
      refusal_(std::make_shared<const Refusal>(std::move(refusal))) {}

Plan::Plan(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {
  // Growing would leave the smaller lists behind as gaps in the heap. Pages that stay untouched cost nothing.
  steps_.reserve(2 * graph_->nodes.size());
  slots_.reserve(2 * graph_->values.size());
  for (const Value& value : graph_->values) {
    slots_.push_back({.isConstant = static_cast<bool>(value.constant), .constant = value.constant});
  }
}

SlotId Plan::addTemporary() { return slots_.add({}); }

SlotId Plan::addConstant(Tensor tensor) {
  if (!tensor) return kNone;
  return slots_.add({.isConstant = true, .constant = std::move(tensor)});
}

void Plan::addStep(Step step) {
  const bool constant =
      std::ranges::all_of(step.inputs, [&](SlotId in) { return in == kNone || isConstant(in); });
  for (const SlotId output : step.outputs) {
    if (output == kNone) continue;
    slots_[output].isConstant = constant;
    for (const Form form : {Form::Written, Form::Canonical}) {
      if (step.form == form || step.form == Form::Both) {
        slots_[output].producers[static_cast<int>(form)] = steps_.nextId();
      }
    }
  }
  steps_.push_back(std::move(step));
}

void Plan::refuseNode(NodeId node, StepId firstStep, const std::string& reason) {
  for (; steps_.nextId() > firstStep; steps_.pop_back()) {
    for (const SlotId output : steps_.back().outputs) {
      if (output != kNone) slots_[output] = {};
    }
  }
  const Node& refused = graph_->nodes[node];
  addStep({.meaning = {.op = refused.op},
           .inputs = slotsOf(refused.inputs),
           .outputs = slotsOf(refused.outputs),
           .kernel = [reason](const Tensors&) -> Tensors { throw Unsupported(reason); },
           .node = node});
  // What cannot be computed is no constant: analyses read constants without expecting a failure.
  for (const SlotId output : refused.outputs) {
    if (output != kNone) slots_[output].isConstant = false;
  }
  refusals_.push_back({node, reason});
}

Tensors Plan::run(const Step& step, const Kernel& kernel, const Tensors& inputs) const {
  throwIfCancelled();
  try {
    Tensors outputs = kernel(inputs);
    for (std::size_t index = 0; index < step.outputs.size(); ++index) {
      if (step.outputs[index] == kNone) continue;
      if (index >= outputs.size() || !outputs[index]) refuse("output {} is not computed", index);
      // Values shared with an input or a constant were only moved, and are rounded already.
      Tensor& output = outputs[index];
      if (isNarrowFloat(output.type()) && !output.sharesValues()) {
        roundToNarrowFloat(output.mutableValues<float>(), output.type());
      }
    }
    return outputs;
  } catch (const Error& error) {
    throw NodeFailure(*graph_, {step.node, error.what(), error.forMemory()});
  }
}

Tensor Plan::constant(SlotId slot) const {
  if (slot == kNone) return {};
  require(isConstant(slot), "a constant is expected, but this input is computed at run time");
  if (Tensor known = held(slot)) return known;
  // Other threads go on meanwhile. Where two fold the same slot, the first one's tensor is kept.
  Tensor folded = fold(slot);
  const std::scoped_lock lock(foldingMutex_);
  if (slots_[slot].constant) return slots_[slot].constant;
  const bool hasRoom = foldedBytes_ + folded.byteSize() <= kFoldedBytesKept && hasRoomForCaches();
  if (folded.byteSize() <= kAlwaysKeptBytes || hasRoom) {
    foldedBytes_ += folded.byteSize();
    slots_[slot].constant = folded;
  }
  return folded;
}

Tensor Plan::held(SlotId slot) const {
  // What the file holds never changes.
  if (isStored(slot)) return slots_[slot].constant;
  const std::scoped_lock lock(foldingMutex_);
  return slots_[slot].constant;
}

void Plan::forgetFolded() const {
  const std::scoped_lock lock(foldingMutex_);
  for (const SlotId slot : slots_.ids()) {
    if (!isStored(slot)) slots_[slot].constant = {};
  }
  foldedBytes_ = 0;
}

Tensor Plan::fold(SlotId slot) const {
  std::unordered_map<SlotId, Tensor> computed{{kNone, {}}};
  const auto known = [&](SlotId id) {
    if (Tensor tensor = computed.contains(id) ? Tensor() : held(id)) computed[id] = std::move(tensor);
    return computed.contains(id);
  };
  for (Slots pending{slot}; !pending.empty();) {
    const auto [written, canonical] = slots_[pending.back()].producers;
    const Step& step = steps_[written != kNone ? written : canonical];
    if (const auto missing = std::ranges::find_if_not(step.inputs, known); missing != step.inputs.end()) {
      pending.push_back(*missing);
      continue;
    }
    Tensors inputs;
    for (const SlotId input : step.inputs) inputs.push_back(computed[input]);
    const Tensors outputs = run(step, step.kernel, inputs);
    for (std::size_t index = 0; index < step.outputs.size(); ++index) {
      if (step.outputs[index] != kNone) computed[step.outputs[index]] = outputs[index];
    }
    pending.pop_back();
  }
  return computed[slot];
}

}  // namespace ql
