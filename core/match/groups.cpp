#include "core/match/groups.h"

#include <algorithm>
#include <set>

namespace ql {
namespace {

bool isAffine(const std::string& op) {
  return op == "Add" || op == "Sub" || op == "Mul" || op == "Div" || op == "BatchNormalization";
}

/// Operators that converters write for one another share a kind.
std::string kindOf(const Meaning& meaning, std::size_t dataInputs) {
  if (dataInputs == 1 && isAffine(meaning.op)) return "Affine";
  if (meaning.op == "ReduceMean") return "AveragePool";
  return meaning.op == "Sum" ? "Add" : meaning.op;
}

/// The axis of `to` that is the same run of elements as `axis` of `from`.
std::optional<int> axisAfterReshape(const Shape& from, int axis, const Shape& to) {
  for (int candidate = 0; candidate < to.size(); ++candidate) {
    if (to[candidate] == from[axis] && productOf(to, 0, candidate) == productOf(from, 0, axis))
      return candidate;
  }
  return std::nullopt;
}

}  // namespace

Anatomy::Anatomy(DataFlow flow, Probe probe)
    : flow_(std::move(flow)),
      probe_(std::move(probe)),
      places_(plan().slotCount(), {kNone, kNone}),
      channelAxes_(plan().slotCount()) {
  for (const SlotId input : plan().graph().inputs) {
    groups_.push_back({.kind = "Input"});
    addStage(static_cast<int>(groups_.size()) - 1, makeStage(kNone, input));
  }
  for (const StepId id : flow_.steps()) {
    if (flow_.dataInputs(plan().step(id)).empty()) continue;
    traceChannelAxis(plan().step(id));
    if (!isTransparent(plan().step(id).meaning.role)) addStep(id);
  }
}

void Anatomy::forgetGlimpses() {
  for (Boxed<Sighting>& seen : probe_.sightings) {
    if (seen) seen->glimpses = {};
  }
}

const Step* Anatomy::headOf(const Group& group) const {
  return group.stages[0].step == kNone ? nullptr : &plan().step(group.stages[0].step);
}

const Sighting* Anatomy::sightingOf(const Stage& stage) const {
  const auto seen =
      std::ranges::find_if(stage.views, [&](const View& view) { return sighting(view.slot) != nullptr; });
  return seen == stage.views.end() ? nullptr : sighting(seen->slot);
}

Stage Anatomy::makeStage(StepId step, SlotId result) const {
  Stage stage{.step = step, .views = {{.slot = result, .rounded = flow_.codesIn(result).has_value()}}};
  bool anyRounded = false;
  bool unroundedUse = false;
  for (int index = 0; index < stage.views.size(); ++index) {
    const View view = stage.views[index];
    anyRounded = anyRounded || view.rounded;
    unroundedUse = unroundedUse || (!view.rounded && flow_.isOutput(view.slot));
    for (const StepId id : flow_.readers(view.slot)) {
      const Step& reader = plan().step(id);
      const Meaning& meaning = reader.meaning;
      if (!isTransparent(meaning.role) || reader.outputs[0] == kNone) {
        unroundedUse = unroundedUse || !view.rounded;
        continue;
      }
      View next = view;
      next.slot = reader.outputs[0];
      next.parent = index;
      if (rounds(meaning.role) && !meaning.insideOperator) {
        next.rounding = id;
        next.rounded = true;
      }
      if (meaning.role == Role::Move && meaning.op != "Identity" && meaning.op != "Cast")
        next.moves += meaning.op.front();
      stage.views.push_back(std::move(next));
    }
  }
  stage.alwaysRounded = anyRounded && !unroundedUse;
  return stage;
}

std::size_t Anatomy::countReaders(const Stage& stage) const {
  std::set<StepId> readers;
  for (const View& view : stage.views) {
    if (flow_.isOutput(view.slot)) readers.insert(kNone);
    for (const StepId id : flow_.readers(view.slot)) {
      if (!isTransparent(plan().step(id).meaning.role)) readers.insert(id);
      if (readers.size() > 1) return readers.size();
    }
  }
  return readers.size();
}

/// TensorFlow spells a dilated convolution as a plain one between SpaceToBatch and BatchToSpace. The three
/// become one group, whose values are those after the last.
bool Anatomy::addAsDilation(StepId id, int convolution) {
  const Step& step = plan().step(id);
  Group& group = groups_[convolution];
  if (step.meaning.op != "BatchToSpace" || group.kind != "Conv" || group.inputs.size() != 1 ||
      countReaders(group.stages.back()) != 1)
    return false;
  Group& split = groups_[group.inputs[0]];
  if (split.kind != "SpaceToBatch" || split.inputs.size() != 1) return false;
  std::erase(split.consumers, convolution);
  group.inputs = split.inputs;
  std::vector<int>& consumers = groups_[group.inputs[0]].consumers;
  if (split.consumers.empty()) std::erase(consumers, static_cast<int>(&split - groups_.data()));
  consumers.push_back(convolution);
  group.size = -1;
  addStage(convolution, makeStage(id, step.outputs[0]));
  return true;
}

void Anatomy::addStep(StepId id) {
  const Step& step = plan().step(id);
  std::vector<int> inputs;
  for (const SlotId input : flow_.dataInputs(step)) {
    if (places_[input].first != kNone) inputs.push_back(places_[input].first);
  }
  if (inputs.size() == 1 && addAsDilation(id, inputs[0])) return;
  const bool absorbable = inputs.size() == 1 && step.outputs.size() == 1 && step.outputs[0] != kNone &&
                          (step.meaning.role == Role::Clamp || isAffine(step.meaning.op));
  if (absorbable && countReaders(groups_[inputs[0]].stages.back()) == 1) {
    addStage(inputs[0], makeStage(id, step.outputs[0]));
    return;
  }
  for (int port = 0; port < step.outputs.size(); ++port) {
    const SlotId output = step.outputs[port];
    if (output == kNone || (flow_.readers(output).empty() && !flow_.isOutput(output))) continue;
    const auto group = static_cast<int>(groups_.size());
    groups_.push_back({.kind = kindOf(step.meaning, inputs.size()), .port = port, .inputs = inputs});
    addStage(group, makeStage(id, output));
    for (const int input : inputs) {
      std::vector<int>& consumers = groups_[input].consumers;
      if (consumers.empty() || consumers.back() != group) consumers.push_back(group);
    }
  }
}

void Anatomy::addStage(int index, Stage stage) {
  Group& group = groups_[index];
  for (const View& view : stage.views) places_[view.slot] = {index, static_cast<int>(group.stages.size())};
  if (const Sighting* seen = sightingOf(stage); seen != nullptr && group.size < 0)
    group.size = elementCount(seen->shape);
  group.stages.push_back(std::move(stage));
}

void Anatomy::traceChannelAxis(const Step& step) {
  if (step.outputs.empty() || step.outputs[0] == kNone) return;
  const SlotId input = flow_.dataInputs(step)[0];
  std::optional<int> axis = step.meaning.channelAxis ? step.meaning.channelAxis : channelAxes_[input];
  const Sighting* before = sighting(input);
  const Sighting* after = sighting(step.outputs[0]);
  if (axis && !step.meaning.channelAxis && before != nullptr && after != nullptr &&
      before->shape.size() >= 2) {
    const int known = channelAxisOf(input);
    if (step.meaning.op == "Transpose") {
      const Tensor order = constantOrAbsent(plan(), step.inputs[1]);
      const Ints axes = order ? order.toInts() : Ints();
      const auto moved = std::ranges::find(axes, known);
      axis = moved == axes.end() ? std::nullopt : std::optional<int>(moved - axes.begin());
    } else if (step.meaning.op == "Reshape" || before->shape.size() != after->shape.size()) {
      axis = axisAfterReshape(before->shape, known, after->shape);
    }
  }
  channelAxes_[step.outputs[0]] = axis;
}

int Anatomy::channelAxisOf(SlotId slot) const {
  const Sighting* seen = sighting(slot);
  const int rank = seen == nullptr ? 0 : static_cast<int>(seen->shape.size());
  if (rank < 2) return kNone;
  if (const std::optional<int> axis = channelAxes_[slot]; axis && *axis >= -rank && *axis < rank)
    return resolveAxis(*axis, rank);
  // Images have fewer channels than columns.
  return rank >= 4 && seen->shape[1] < seen->shape.back() ? 1 : rank - 1;
}

}  // namespace ql
