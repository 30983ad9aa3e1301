#include "core/match/layers.h"

#include <algorithm>
#include <set>

#include "core/match/channel_factors.h"
#include "core/match/interfaces.h"

namespace ql {
namespace {

Bounds boundsOf(const Plan& plan, const Step& clamp) {
  Bounds bounds;
  if (const Tensor lowest = constantOrAbsent(plan, clamp.inputs[1]); lowest.size() == 1)
    bounds.lowest = lowest.item();
  if (const Tensor highest = constantOrAbsent(plan, clamp.inputs[2]); highest.size() == 1)
    bounds.highest = highest.item();
  return bounds;
}

/// The first of the file's own tensors at or after view `from`, among those made from it. Real values
/// are preferred to codes where the file has both.
const View* firstValueFrom(const Anatomy& model, const Stage& stage, int from) {
  std::set<int> reached{from};
  const View* found = nullptr;
  for (int index = from; index < stage.views.size(); ++index) {
    const View& view = stage.views[index];
    if (index != from && !reached.contains(view.parent)) continue;
    reached.insert(index);
    if (!model.plan().isValue(view.slot)) continue;
    if (found == nullptr) {
      found = &view;
      continue;
    }
    const Step& step = model.plan().step(model.flow().producer(view.slot));
    if (step.meaning.role == Role::Dequantize && step.inputs[0] == found->slot && step.form == Form::Both)
      return &view;
  }
  return found;
}

/// The views of a stage that can be layers: each new rounding or, if the stage stays float, its result.
std::vector<const View*> pointsOf(const Anatomy& model, const Stage& stage) {
  std::vector<const View*> points;
  std::vector<Quantization> seen;
  for (int index = 0; index < stage.views.size(); ++index) {
    const View& view = stage.views[index];
    const StepId producer = model.flow().producer(view.slot);
    const bool roundsHere = index == 0 ? view.rounded : view.rounding == producer;
    if (stage.alwaysRounded ? !roundsHere : index > 0) continue;
    if (roundsHere) {
      const Quantization grid =
          index == 0 ? *model.flow().codesIn(view.slot) : model.flow().quantizationOf(producer);
      if (std::ranges::any_of(seen, [&](const Quantization& earlier) { return sameRounding(earlier, grid); }))
        continue;
      seen.push_back(grid);
    }
    const View* point = firstValueFrom(model, stage, index);
    if (point != nullptr && (stage.alwaysRounded || !point->rounded)) points.push_back(point);
  }
  return points;
}

bool holdsRealValues(const Anatomy& model, const Tap& tap) {
  const Sighting* seen = model.sighting(tap.slot);
  return seen == nullptr || tap.codes || isFloat(seen->type);
}

/// Finds the layers within one pair of groups.
class StageAligner {
 public:
  StageAligner(const Sided<const Anatomy*>& models, const GroupPair& pair)
      : models_(models),
        pair_(pair),
        reference_(models.reference->groups()[pair.groups.reference]),
        quantized_(models.quantized->groups()[pair.groups.quantized]) {}

  void addLayers(std::vector<Layer>& layers) {
    const int last = static_cast<int>(quantized_.stages.size()) - 1;
    int lastRounded = kNone;
    for (int stage = 0; stage <= last; ++stage) {
      if (quantized_.stages[stage].alwaysRounded) lastRounded = stage;
    }
    const std::vector<int> partners = alignFromTheEnd();
    for (int stage = pair_.endsOnly ? last : 0; stage <= last; ++stage) {
      const bool rounded = quantized_.stages[stage].alwaysRounded;
      const bool isInput = stage == 0 && quantized_.kind == "Input";
      if (!rounded && (isInput || stage < lastRounded)) continue;
      if (rounded && stage < lastRounded && rangeDoesNextClamp(stage)) continue;
      const int partner = isInput ? 0 : partners[stage];
      if (partner >= next_.reference) addStage(layers, {partner, stage});
    }
  }

 private:
  const Step& stepOf(Side side, int stage) const {
    return models_[side]->plan().step((side == Side::Reference ? reference_ : quantized_).stages[stage].step);
  }

  /// For each quantized stage, the reference's stage with the same values, or kNone. What the
  /// quantized group still has to do after a stage, the reference must have to do too; all that the
  /// reference does before that has been absorbed.
  std::vector<int> alignFromTheEnd() const {
    std::vector<int> partners(quantized_.stages.size(), kNone);
    int reference = finalStageOfReference();
    for (int stage = static_cast<int>(partners.size()) - 1; stage >= 0 && reference >= 0; --stage) {
      partners[stage] = reference;
      if (stage == 0) break;
      const Meaning& todo = stepOf(Side::Quantized, stage).meaning;
      while (reference > 0 && stepOf(Side::Reference, reference).meaning.op != todo.op) --reference;
      --reference;
    }
    return partners;
  }

  /// Usually the last. But if different operators follow, its last stages may be the first pieces of
  /// an operator that the quantized model has whole, and then the values have to decide.
  int finalStageOfReference() const {
    const auto kindsAfter = [&](Side side, const Group& group) {
      std::set<std::string> kinds;
      for (const int consumer : group.consumers) kinds.insert(models_[side]->groups()[consumer].kind);
      return kinds;
    };
    int best = static_cast<int>(reference_.stages.size()) - 1;
    const auto points = pointsOf(*models_.quantized, quantized_.stages.back());
    if (pair_.endsOnly || points.empty() ||
        kindsAfter(Side::Reference, reference_) == kindsAfter(Side::Quantized, quantized_))
      return best;
    const auto errorAt = [&](int stage) {
      const auto taps = tapsFor(reference_.stages[stage], *points[0]);
      return taps ? glimpsedError(models_, *taps) : 1;
    };
    for (int stage = best - 1; stage >= 0; --stage) {
      if (errorAt(stage) < errorAt(best) / 10) best = stage;
    }
    return best;
  }

  /// A quantizer may give an operator the range of the Relu after it, and still keep that Relu.
  bool rangeDoesNextClamp(int stage) const {
    const Step& next = stepOf(Side::Quantized, stage + 1);
    const StepId rounding = models_.quantized->flow().roundingBehind(next.inputs[0]);
    if (next.meaning.role != Role::Clamp || rounding == kNone) return false;
    const Quantization grid = models_.quantized->flow().quantizationOf(rounding);
    return grid.scale && grid.range().first >= boundsOf(models_.quantized->plan(), next).lowest;
  }

  /// The reference's view that was rearranged as `point` was or, failing that, its own first point.
  std::optional<TapPair> tapsFor(const Stage& stage, const View& point) const {
    const Anatomy& reference = *models_.reference;
    const auto own = pointsOf(reference, stage);
    if (own.empty()) return std::nullopt;
    const Sighting* wanted = models_.quantized->sighting(point.slot);
    for (const View& view : std::span(own[0], stage.views.data() + stage.views.size())) {
      const Sighting* seen = reference.sighting(view.slot);
      const bool sameShape = wanted != nullptr && seen != nullptr && seen->shape == wanted->shape;
      if (view.moves == point.moves && sameShape && reference.plan().isValue(view.slot))
        return pairTaps(models_, {view.slot, point.slot});
    }
    return pairTaps(models_, {own[0]->slot, point.slot});
  }

  Bounds absorbedClamp(Sided<int> stages) const {
    Sided<Bounds> bounds;
    for (const Side side : kSides) {
      if (stages[side] > 0 && stepOf(side, stages[side]).meaning.role == Role::Clamp) {
        bounds[side] = boundsOf(models_[side]->plan(), stepOf(side, stages[side]));
      }
    }
    Bounds absorbed;
    if (bounds.reference.lowest > bounds.quantized.lowest) absorbed.lowest = bounds.reference.lowest;
    if (bounds.reference.highest < bounds.quantized.highest) absorbed.highest = bounds.reference.highest;
    return pair_.endsOnly ? Bounds() : absorbed;
  }

  void addStage(std::vector<Layer>& layers, Sided<int> stages) {
    for (const View* point : pointsOf(*models_.quantized, quantized_.stages[stages.quantized])) {
      const auto taps = tapsFor(reference_.stages[stages.reference], *point);
      if (!taps || !holdsRealValues(*models_.reference, taps->taps.reference) ||
          !holdsRealValues(*models_.quantized, taps->taps.quantized))
        continue;
      // A second rounding is a layer only if the reference has a tensor of its own for it.
      if (!usedSlots_.insert(taps->taps.reference.slot).second) continue;
      Layer layer{*taps};
      layer.pair = pair_;
      layer.firstStage = next_;
      layer.lastStage = stages;
      layer.rounding = point->rounded ? models_.quantized->flow().roundingBehind(point->slot) : kNone;
      layer.absorbedClamp = absorbedClamp(stages);
      layers.push_back(std::move(layer));
      next_ = {stages.reference + 1, stages.quantized + 1};
    }
  }

  const Sided<const Anatomy*>& models_;
  const GroupPair& pair_;
  const Group& reference_;
  const Group& quantized_;
  Sided<int> next_{0, 0};
  std::set<SlotId> usedSlots_;
};

ById<SlotId, int> layersBySlot(Side side, const Anatomy& model, const std::vector<Layer>& layers) {
  ById<SlotId, int> layerOfSlot(model.plan().slotCount(), kNone);
  for (int index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    const Group& group = model.groups()[layer.pair.groups[side]];
    for (int stage = layer.firstStage[side]; stage <= layer.lastStage[side]; ++stage) {
      for (const View& view : group.stages[stage].views) layerOfSlot[view.slot] = index;
    }
    if (layer.firstStage[side] <= layer.lastStage[side]) continue;
    // A further rounding owns the views from its own on.
    const std::vector<View>& views = group.stages[layer.lastStage[side]].views;
    for (const View& view : views) {
      const bool own =
          view.slot == layer.taps[side].slot || (side == Side::Quantized && view.rounding == layer.rounding);
      if (own || (view.parent != kNone && layerOfSlot[views[view.parent].slot] == index))
        layerOfSlot[view.slot] = index;
    }
  }
  return layerOfSlot;
}

/// A deploy graph often stops before the reference's softmax. Its output is then that of the last shared
/// layer.
int layerThatEndsEarly(const Sided<const Anatomy*>& models, const Matching& matching, Sided<SlotId> ends) {
  if (ends.quantized == kNone) return kNone;
  const int layer = matching.layerOfSlot.quantized[ends.quantized];
  const bool sameName = models.reference->plan().value(ends.reference).name ==
                        models.quantized->plan().value(ends.quantized).name;
  const bool usable =
      layer != kNone && models.reference->plan().isValue(matching.layers[layer].taps.reference.slot);
  return usable && !sameName ? layer : kNone;
}

/// The structure overrules the guess by names, which converters shuffle.
std::vector<Output> matchOutputs(const Sided<const Anatomy*>& models, const Matching& matching,
                                 const std::vector<Sided<SlotId>>& guesses) {
  std::map<int, int> partnerOfGroup;
  for (const GroupPair& pair : matching.groups) partnerOfGroup[pair.groups.reference] = pair.groups.quantized;
  std::vector<Output> outputs;
  for (const SlotId reference : models.reference->flow().outputs()) {
    const auto guess = std::ranges::find(guesses, reference, &Sided<SlotId>::reference);
    SlotId quantized = guess == guesses.end() ? kNone : guess->quantized;
    if (const auto partner = partnerOfGroup.find(models.reference->placeOf(reference).first);
        partner != partnerOfGroup.end()) {
      const auto inPartner = [&](SlotId slot) {
        return slot != kNone && models.quantized->placeOf(slot).first == partner->second;
      };
      const Slots& candidates = models.quantized->flow().outputs();
      const auto structural = std::ranges::find_if(candidates, inPartner);
      if (!inPartner(quantized) && structural != candidates.end()) quantized = *structural;
    } else if (const int last = layerThatEndsEarly(models, matching, {reference, quantized}); last != kNone) {
      outputs.push_back({matching.layers[last], last});
      continue;
    }
    auto taps = quantized == kNone ? std::nullopt : pairTaps(models, {reference, quantized});
    // Data may decide an output's length, as after box suppression, so a namesake is its partner at any size.
    const ValueId namesake =
        models.quantized->plan().graph().findValue(models.reference->plan().value(reference).name);
    if (!taps && namesake != kNone && models.quantized->flow().isOutput(namesake))
      taps = TapPair{.taps = {tapAt(*models.reference, reference), tapAt(*models.quantized, namesake)}};
    outputs.push_back({taps.value_or(TapPair{.taps = {tapAt(*models.reference, reference), {}}}),
                       matching.layerOfSlot.reference[reference]});
  }
  return outputs;
}

}  // namespace

Matching matchLayers(const Sided<const Anatomy*>& models, const std::vector<Sided<SlotId>>& inputs) {
  const std::vector<Sided<SlotId>> guesses = guessOutputPairs(models);
  Matching matching{.groups = pairGroups(models, inputs, guesses)};
  for (const GroupPair& pair : matching.groups) StageAligner(models, pair).addLayers(matching.layers);
  std::ranges::stable_sort(matching.layers, {}, [&](const Layer& layer) {
    return models.reference->flow().producer(layer.taps.reference.slot);
  });
  for (const Side side : kSides)
    matching.layerOfSlot[side] = layersBySlot(side, *models[side], matching.layers);
  matching.outputs = matchOutputs(models, matching, guesses);
  findChannelFactors(models, matching);
  return matching;
}

}  // namespace ql
