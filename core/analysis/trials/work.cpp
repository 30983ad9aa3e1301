#include "core/analysis/trials/work.h"

namespace ql {
namespace {

/// Going over an element in memory, and starting a step at all.
constexpr double kWorkPerElement = 16;
constexpr double kWorkPerStep = 5e4;

/// A step inside an operator was not seen, and has the size of what it is read as or made from.
const Sighting* sightingNear(const Anatomy& model, SlotId slot) {
  if (slot == kNone) return nullptr;
  if (const Sighting* seen = model.sighting(slot)) return seen;
  const auto [group, stage] = model.placeOf(slot);
  for (const Stage& each :
       group == kNone ? std::span<const Stage>() : std::span(model.groups()[group].stages)) {
    if (const Sighting* seen = model.sightingOf(each)) return seen;
  }
  return nullptr;
}

}  // namespace

double productsOf(const Anatomy& model, StepId id) {
  const Step& step = model.plan().step(id);
  if (!step.meaning.weights || !step.meaning.channelAxis || step.inputs.size() < 2) return 0;
  const Sighting* input = sightingNear(model, step.inputs[0]);
  const Sighting* result = sightingNear(model, step.outputs[0]);
  if (input == nullptr || result == nullptr || input->shape.empty() || result->shape.empty()) return 0;
  const auto results = static_cast<double>(elementCount(result->shape));
  const int axis = *step.meaning.channelAxis;
  if (step.meaning.op != "Conv" || axis >= std::ssize(result->shape))
    return results * static_cast<double>(input->shape.back());
  const auto weights = static_cast<double>(constantOrAbsent(model.plan(), step.inputs[1]).size());
  return results * weights /
         std::max(1.0, static_cast<double>(result->shape[resolveAxis(axis, result->shape.size())]));
}

double workOf(const Anatomy& model, StepId id) {
  const Step& step = model.plan().step(id);
  if (step.outputs.empty() || model.plan().isConstant(step.outputs[0])) return 0;
  const Sighting* result = sightingNear(model, step.outputs[0]);
  return kWorkPerStep + productsOf(model, id) +
         (result == nullptr ? 0 : kWorkPerElement * static_cast<double>(elementCount(result->shape)));
}

}  // namespace ql
