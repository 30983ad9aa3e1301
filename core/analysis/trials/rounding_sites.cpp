#include "core/analysis/trials/rounding_sites.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/stats/error_sums.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

using Subject = RoundingSite::Subject;

/// A constant that keeps less than this is another constant, and no rounding of the reference's.
constexpr double kSameConstantDb = 12;
/// Bounds the search among the reference's constants of one operator and size.
constexpr std::size_t kMostCandidates = 64;

class SiteFinder {
 public:
  SiteFinder(const PreparedPair& pair, const Comparison& comparison)
      : pair_(pair),
        comparison_(comparison),
        model_(pair.anatomy(Side::Quantized)),
        flow_(model_.flow()),
        plan_(model_.plan()),
        quantizers_(comparison.models.quantized->quantizers),
        nextLayer_(pair.matching().layerOfSlot.quantized) {
    for (const StepId id : flow_.steps() | std::views::reverse) {
      const Step& step = plan_.step(id);
      for (const SlotId input : step.inputs) {
        if (input != kNone && nextLayer_[input] == kNone) nextLayer_[input] = layerAfter(id);
      }
    }
  }

  std::vector<RoundingSite> find(const std::vector<ActivationRounding>& activations) {
    addActivations(activations);
    for (int layer = 0; layer < comparison_.layers.size(); ++layer) addWeights(layer);
    addConstants();
    addHalfSteps();
    std::ranges::stable_sort(sites_, {}, &RoundingSite::step);
    return std::move(sites_);
  }

 private:
  int layerAfter(StepId id) const {
    for (const SlotId output : plan_.step(id).outputs) {
      if (output != kNone && nextLayer_[output] != kNone) return nextLayer_[output];
    }
    return kNone;
  }

  std::string nameAt(int layer, StepId step) const {
    return layer != kNone ? comparison_.shortNameOf(comparison_.layers[layer])
                          : comparison_.models.quantized->names.ofNode(plan_.step(step).node);
  }

  void addActivations(const std::vector<ActivationRounding>& activations) {
    std::set<const Quantizer*> placed;
    for (int index = 0; index < activations.size(); ++index) {
      const ActivationRounding& rounding = activations[index];
      placed.insert(rounding.quantizer);
      sites_.push_back({.subject = rounding.quantizer->dynamic ? Subject::RunTime : Subject::Activation,
                        .name = nameAt(rounding.layer, kNone),
                        .layer = rounding.layer,
                        .step = rounding.quantizer->step,
                        .quantizer = static_cast<int>(rounding.quantizer - quantizers_.data()),
                        .activation = index,
                        .removal = reround(pair_, rounding, std::nullopt)});
    }
    for (int index = 0; index < quantizers_.size(); ++index) {
      const Quantizer& quantizer = quantizers_[index];
      if (placed.contains(&quantizer) || quantizer.step == kNone || plan_.isConstant(quantizer.slot) ||
          !rounds(plan_.step(quantizer.step).meaning.role))
        continue;
      // What an operator does to its own input counts in that operator's layer.
      const bool inReader = quantizer.insideOperator && !quantizer.readers.empty() &&
                            comparison_.layerOfNode.quantized[quantizer.readers[0]] != kNone;
      const int layer =
          inReader ? comparison_.layerOfNode.quantized[quantizer.readers[0]] : layerAfter(quantizer.step);
      RoundingSite site{.subject = quantizer.dynamic ? Subject::RunTime : Subject::Activation,
                        .name = tr("the input of {}", nameAt(layer, quantizer.step)),
                        .layer = layer,
                        .step = quantizer.step,
                        .quantizer = index};
      site.removal.change(quantizer.step, {.rounding = Rerounding()});
      sites_.push_back(std::move(site));
    }
  }

  /// Where both models spell a layer alike, the reference's own tensors serve, and nothing is copied.
  std::optional<Change> sameOperands(const Layer& layer, const Sided<LinearPart>& linear) const {
    Sided<const Step*> heads;
    Sided<std::ptrdiff_t> stages;
    for (const Side side : kSides) {
      const Group& group = pair_.groupOf(layer, side);
      heads[side] = pair_.anatomy(side).headOf(group);

      stages[side] =
          std::ranges::find(group.stages, linear[side].lastStep, &Stage::step) - group.stages.begin();
    }
    const DataFlow& reference = pair_.anatomy(Side::Reference).flow();
    const WeightUse& use = *heads.quantized->meaning.weights;
    const Sided<SlotId> weights{reference.weightsOf(*heads.reference), flow_.weightsOf(*heads.quantized)};
    const Sided<SlotId> biases{reference.biasOf(*heads.reference), flow_.biasOf(*heads.quantized)};
    if (layer.factors || !layer.inputFactors.empty() || stages.reference != stages.quantized ||
        linear.reference.scalings > 0 || linear.quantized.scalings > 0 ||
        heads.reference->meaning.weights->layout != use.layout ||
        (biases.reference == kNone) != (biases.quantized == kNone))
      return std::nullopt;
    const Tensor own = reference.plan().constant(weights.reference);
    const bool bothPacked =
        own.packedRows() != nullptr && plan_.constant(weights.quantized).packedRows() != nullptr;
    if ((own.type() != DType::Float32 && !bothPacked) ||
        own.shape() != plan_.constant(weights.quantized).shape())
      return std::nullopt;
    Change change{.fromReference = {{use.input, weights.reference}}};
    if (biases.quantized != kNone) change.fromReference[use.biasInput] = biases.reference;
    return change;
  }

  void addWeights(int index) {
    throwIfCancelled();
    const Boxed<WeightResult>& result = comparison_.layers[index].weights;
    if (!result) return;
    const Layer& layer = pair_.matching().layers[index];
    const Group& group = pair_.groupOf(layer, Side::Quantized);
    const StepId head = group.stages[0].step;
    const int bits = result->quantizer != kNone
                         ? quantizers_[result->quantizer].quantization.grid.bits()
                         : infoOf(plan_.constant(flow_.weightsOf(plan_.step(head))).type()).bits;
    if (bits >= 32) return;
    RoundingSite site{.subject = Subject::Weights,
                      .name = nameAt(index, head),
                      .layer = index,
                      .step = head,
                      .quantizer = result->quantizer,
                      .extraBytes = elementCount(result->shape) * (32 - bits) / 8};
    covered_.insert(head);
    const Sided<LinearPart> linear = linearPartsOf(pair_, layer, result->shape[0]);
    if (auto change = sameOperands(layer, linear)) {
      site.removal.change(head, *std::move(change));
    } else {
      site.removal = withReferenceWeights(pair_, layer);
      site.removal.add(withReferenceBias(pair_, layer, linear));
      for (const Stage& stage : group.stages) {
        if (stage.step <= linear.quantized.lastStep) covered_.insert(stage.step);
      }
    }
    sites_.push_back(std::move(site));
  }

  /// The reference's constant that `rounded` was made from, or kNone.
  SlotId originalOf(const Tensor& rounded, const Step& reader) {
    const Anatomy& reference = pair_.anatomy(Side::Reference);
    if (constantsOf_.empty()) {
      for (const StepId id : reference.flow().steps()) {
        for (const SlotId input : reference.plan().step(id).inputs) {
          const Tensor values = constantOrAbsent(reference.plan(), input);
          if (values && isFloat(values.type()))
            constantsOf_[{reference.plan().step(id).meaning.op, values.size()}].emplace_back(id, input);
        }
      }
    }
    auto candidates = constantsOf_[{reader.meaning.op, rounded.size()}];
    const int layer =
        reader.outputs[0] == kNone ? kNone : pair_.matching().layerOfSlot.quantized[reader.outputs[0]];
    const auto inLayer = [&](const auto& candidate) {
      const SlotId result = reference.plan().step(candidate.first).outputs[0];
      return layer != kNone && result != kNone && pair_.matching().layerOfSlot.reference[result] == layer;
    };
    const bool placed = std::ranges::any_of(candidates, inLayer);
    if (placed) std::erase_if(candidates, std::not_fn(inLayer));
    std::pair<double, SlotId> best{-HUGE_VAL, kNone};
    for (const auto& [step, slot] : candidates | std::views::take(kMostCandidates)) {
      const Tensor original = toFloat(reference.plan().constant(slot)).reshaped(rounded.shape());
      ErrorSums sums(kNone);
      sums.add(original, toFloat(rounded), 0);
      double likeness = sums.figures().rank();
      // One number may have underflowed or overflowed altogether.
      if (placed && rounded.size() == 1 &&
          (rounded.item() == 0 || std::abs(original.item()) > infoOf(DType::Float16).highest))
        likeness = std::max(likeness, kSameConstantDb);
      best = std::max(best, std::pair(likeness, slot));
    }
    return best.first >= kSameConstantDb && best.first < HUGE_VAL ? best.second : kNone;
  }

  void addConstants() {
    for (const StepId id : flow_.steps()) {
      const Step& step = plan_.step(id);
      const Role role = step.meaning.role;
      if (covered_.contains(id) || step.outputs.empty() || plan_.isConstant(step.outputs[0]) ||
          (isTransparent(role) && role != Role::Move) || role == Role::Describe)
        continue;
      for (int input = 0; input < step.inputs.size(); ++input) {
        const Tensor rounded = constantOrAbsent(plan_, step.inputs[input]);
        const StepId rounding = rounded ? flow_.roundingBehind(step.inputs[input]) : kNone;
        if (!rounded || !isFloat(rounded.type()) || (rounding == kNone && !isNarrowFloat(rounded.type())))
          continue;
        const SlotId original = originalOf(rounded, step);
        if (original == kNone) continue;
        const Tensor values =
            toFloat(pair_.plan(Side::Reference).constant(original)).reshaped(rounded.shape());
        const int bits =
            rounding == kNone ? infoOf(rounded.type()).bits : flow_.quantizationOf(rounding).grid.bits();
        RoundingSite site{.subject = Subject::Constant,
                          .name = tr("a constant of {}", nameAt(layerAfter(id), id)),
                          .layer = layerAfter(id),
                          .step = id,
                          .quantizer = pair_.quantizerOfStep(rounding),
                          .extraBytes = rounded.size() * std::max(0, 32 - bits) / 8};
        if (rounded.size() == 1) site.number = {values.item(), rounded.item()};
        site.removal.change(id, {.operands = {{input, values}}});
        sites_.push_back(std::move(site));
      }
    }
  }

  void addHalfSteps() {
    const auto change = std::make_shared<const Change>(Change{.inFloat32 = true});
    ById<SlotId, bool> half(plan_.slotCount());
    const auto isHalf = [&](SlotId slot, bool unseen) {
      const Sighting* seen = model_.sighting(slot);
      return seen != nullptr ? seen->type == DType::Float16 || seen->type == DType::BFloat16 : unseen;
    };
    for (const SlotId input : plan_.graph().inputs) {
      half[input] = isHalf(input, false);
      if (!half[input]) continue;
      sites_.push_back({.subject = Subject::Half,
                        .name = comparison_.models.quantized->names.ofValue(plan_.valueAt(input)),
                        .layer = nextLayer_[input],
                        .removal = {.inputs = {{input, change}}}});
    }
    std::map<int, std::size_t> siteOfLayer;
    for (const StepId id : flow_.steps()) {
      const Step& step = plan_.step(id);
      if (step.outputs.empty() || step.outputs[0] == kNone || plan_.isConstant(step.outputs[0])) continue;
      // The probe saw the written form only, so a step inside an operator takes its operands' type.
      const bool readsHalf =
          std::ranges::any_of(step.inputs, [&](SlotId input) { return input != kNone && half[input]; });
      for (const SlotId output : step.outputs) {
        if (output != kNone) half[output] = isHalf(output, readsHalf);
      }
      const bool isCast = step.meaning.op == "Cast";
      if (isCast ? !half[step.outputs[0]]
                 : step.meaning.role == Role::Move || (!half[step.outputs[0]] && !readsHalf))
        continue;
      const int layer = layerAfter(id);
      const auto [entry, isNew] = siteOfLayer.try_emplace(layer, sites_.size());
      if (isNew)
        sites_.push_back({.subject = Subject::Half, .name = nameAt(layer, id), .layer = layer, .step = id});
      sites_[entry->second].removal.steps[id] = change;
    }
  }

  const PreparedPair& pair_;
  const Comparison& comparison_;
  const Anatomy& model_;
  const DataFlow& flow_;
  const Plan& plan_;
  const std::vector<Quantizer>& quantizers_;
  ById<SlotId, int> nextLayer_;
  std::set<StepId> covered_;  ///< Steps whose constants a site of weights restores.
  std::map<std::pair<std::string, std::int64_t>, std::vector<std::pair<StepId, SlotId>>> constantsOf_;
  std::vector<RoundingSite> sites_;
};

}  // namespace

const char* nameOf(RoundingSite::Subject subject) {
  constexpr std::array kNames{trLater("weights"), trLater("constant"), trLater("activation"),
                              trLater("run-time"), trLater("float16")};
  return kNames.at(static_cast<std::size_t>(subject));
}

RoundingSites::RoundingSites(const PreparedPair& pair, const Comparison& comparison)
    : activations_(findActivationRoundings(pair)), sites_(SiteFinder(pair, comparison).find(activations_)) {
  for (int index = 0; index < sites_.size(); ++index) {
    withoutAny_.add(sites_[index].removal);
    for (const auto& [step, change] : sites_[index].removal.steps) sitesOfStep_.emplace(step, index);
    sitesOfLayer_.emplace(sites_[index].layer, index);
  }
}

std::vector<int> RoundingSites::where(const std::function<bool(const RoundingSite&)>& holds) const {
  std::vector<int> found;
  for (int index = 0; index < sites_.size(); ++index) {
    if (holds(sites_[index])) found.push_back(index);
  }
  return found;
}

std::vector<int> RoundingSites::inLayer(int layer) const {
  std::vector<int> found;
  for (auto [site, end] = sitesOfLayer_.equal_range(layer); site != end; ++site)
    found.push_back(site->second);
  return found;
}

std::vector<int> RoundingSites::withTied(const std::vector<int>& sites) const {
  std::set<int> ties;
  std::set<const RoundingSite*> given;
  for (const int index : sites) {
    given.insert(&sites_[index]);
    if (sites_[index].activation != kNone) ties.insert(activations_[sites_[index].activation].tie);
  }
  return where([&](const RoundingSite& site) {
    return given.contains(&site) ||
           (site.activation != kNone && ties.contains(activations_[site.activation].tie));
  });
}

Patch RoundingSites::without(const std::vector<int>& sites) const {
  Patch patch;
  for (const int index : sites) patch.add(sites_[index].removal);
  return patch;
}

Patch RoundingSites::withOnly(const std::vector<int>& sites) const {
  const std::set<int> kept(sites.begin(), sites.end());
  Patch patch = withoutAny_;
  for (const int index : sites) {
    for (const auto& [input, change] : sites_[index].removal.inputs) patch.inputs.erase(input);
    for (const auto& [step, change] : sites_[index].removal.steps) {
      patch.steps.erase(step);
      for (auto [other, end] = sitesOfStep_.equal_range(step); other != end; ++other) {
        if (!kept.contains(other->second))
          patch.add({.steps = {{step, sites_[other->second].removal.steps.at(step)}}});
      }
    }
  }
  return patch;
}

}  // namespace ql
