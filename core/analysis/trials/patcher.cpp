#include "core/analysis/trials/patcher.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/trials/bias_scales.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/analysis/trials/work.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"
#include "core/tensor/ggml_encoding.h"

namespace ql {
namespace {

/// A bias's step is its input's times its weights', so it is this much too coarse when the input's is.
constexpr double kCoarseBiasRatio = 16;
constexpr double kRaisedEpsilon = 1e-4;

FixKind kindRemoving(const RoundingSite& site) {
  if (site.subject == RoundingSite::Subject::Constant) return FixKind::FloatConstants;
  return site.activation != kNone ? FixKind::FloatTensors : FixKind::FloatNodes;
}

}  // namespace

Patcher::Patcher(const PreparedPair& pair, const Comparison& comparison, const Measurements* measurements)
    : pair_(pair), comparison_(comparison), measurements_(measurements), places_(comparison) {}

const RoundingSites& Patcher::sites() {
  if (!sites_) sites_.emplace(pair_, comparison_);
  return *sites_;
}

const SchemeTrial& Patcher::schemesAt(int layer, bool ofWeights) {
  return schemes_.try_emplace({layer, ofWeights}, pair_, comparison_, layer, ofWeights, kTrialSamples)
      .first->second;
}

Fixes Patcher::fixesRemoving(const std::vector<int>& roundings) {
  std::map<FixKind, std::vector<int>> layers;
  for (const int index : roundings) {
    if (const RoundingSite& site = sites()[index]; site.layer != kNone)
      layers[kindRemoving(site)].push_back(site.layer);
  }
  Fixes fixes;
  for (const FixKind kind : {FixKind::FloatTensors, FixKind::FloatNodes, FixKind::FloatConstants}) {
    if (layers.contains(kind)) fixes.push_back(fixAt(comparison_, kind, layers[kind]));
  }
  return fixes;
}

std::vector<int> Patcher::roundingsAwayFromProducts() {
  const Anatomy& model = pair_.anatomy(Side::Quantized);
  std::set<StepId> read;
  for (const StepId id : model.flow().steps()) {
    const Step& step = model.plan().step(id);
    if (model.flow().weightsOf(step) != kNone && productsOf(model, id) > 0)
      read.insert(model.flow().roundingBehind(step.inputs[0]));
  }
  return sites().where([&](const RoundingSite& site) {
    return !read.empty() && (site.subject == RoundingSite::Subject::Constant ||
                             (site.subject == RoundingSite::Subject::Activation && site.step != kNone &&
                              !read.contains(site.step)));
  });
}

std::vector<int> Patcher::biasesScaledBy(const Quantizer& quantizer) const {
  std::vector<int> layers;
  for (const NodeId node : quantizer.readers) {
    const int index = comparison_.layerOfNode.quantized[node];
    if (index == kNone || !comparison_.layers[index].weights) continue;
    const Sided<LinearPart> linear = linearPartsAt(index);
    const auto scales = biasScalesOf(pair_, pair_.matching().layers[index], linear);
    if (scales && scales->onlyRound(linear)) layers.push_back(index);
  }
  return layers;
}

bool Patcher::usesFewBits(const Quantizer& quantizer) const {
  if (!quantizer.quantization.scale || quantizer.quantization.grid.bits() != 8) return false;
  const Tensor stored = constantOrAbsent(pair_.plan(Side::Quantized), quantizer.slot);
  if (!stored || !isInteger(stored.type())) return false;
  return visitStorage(stored.type(), [&]<class T>(T) {
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    return std::ranges::all_of(stored.values<T>(), [&](T code) {
      lowest = std::min(lowest, static_cast<double>(code));
      highest = std::max(highest, static_cast<double>(code));
      return highest - lowest < 32;
    });
  });
}

Patch Patcher::patchFor(const Fixes& fixes) {
  Patch patch;
  for (const Fix& fix : fixes) {
    if (fix.kind == FixKind::ProductsOnly) {
      patch.add(sites().without(roundingsAwayFromProducts()));
      continue;
    }
    for (const int layer : places_.layersOf(fix)) {
      throwIfCancelled();
      if (fix.scheme) {
        patch.add(schemesAt(layer, fix.kind == FixKind::WeightScheme).patchFor(*fix.scheme));
        continue;
      }
      if (!known_.contains({fix.kind, layer})) known_[{fix.kind, layer}] = patchAt(fix, layer);
      patch.add(known_[{fix.kind, layer}]);
    }
  }
  return patch;
}

Sided<LinearPart> Patcher::linearPartsAt(int index) const {
  return linearPartsOf(pair_, pair_.matching().layers[index], comparison_.layers[index].weights->shape[0]);
}

Patch Patcher::patchAt(const Fix& fix, int index) {
  using enum FixKind;
  // clang-format off
  switch (fix.kind) {
    case RestoreNodes:
      return {.recomputed = {index}};
    case RestoreActivations:
      return restoredActivation(index);
    case RestoreWeights: case RestoreBiases: case RequantizeBiases: case FitWeightScales: case TurnWeightScales:
    case PerChannel: case WiderWeights:
      return comparison_.layers[index].weights ? ofWeights(fix, index) : Patch();
    case FloatConstants: case RaiseEpsilon: case NewRanges: case WiderTensors: case FloatTensors: case FloatNodes:
      break;
    default:
      fail("the fix {} can only be tried in a rebuilt model", nameOf(fix.kind));
  }
  // clang-format on
  Patch patch;
  for (const int site : sites().inLayer(index)) patch.add(ofRounding(fix.kind, sites()[site]));
  return patch;
}

Patch Patcher::ofWeights(const Fix& fix, int index) const {
  const Layer& layer = pair_.matching().layers[index];
  if (fix.kind == FixKind::RequantizeBiases) return requantizedBias(index);
  // A bias was rounded with the scale that the weights had.
  const bool withBias = fix.kind != FixKind::FitWeightScales && fix.kind != FixKind::TurnWeightScales;
  const Patch bias = withBias ? withReferenceBias(pair_, layer, linearPartsAt(index)) : Patch();
  const Quantizer* given = comparison_.quantizerAt(comparison_.layers[index].weights->quantizer);
  Patch patch;
  if (fix.kind == FixKind::RestoreWeights) {
    patch = withReferenceWeights(pair_, layer);
  } else if (fix.kind != FixKind::RestoreBiases && given != nullptr) {
    patch = withWeights(pair_, layer, [kind = fix.kind, axis = fix.axis, given](const WeightPair& weights) {
      const Tensor& values = weights.values.reference;
      if (given->packed()) return roundedAs(*ggmlTypeNamed("Q8_0"), values);
      Quantizer like = *given;
      if (axis) {
        like.quantization.grid.axis = static_cast<int>(*axis);
        return roundedAsStored(weights, values, like.quantization);
      }
      if (kind == FixKind::WiderWeights) like.quantization = {Grid::ofBits(8, true), Tensor::scalar(1.0F)};
      return roundedToFit(values, like, kind != FixKind::FitWeightScales || !given->quantization.perTensor());
    });
  }
  patch.add(bias);
  return patch;
}

Patch Patcher::requantizedBias(int index) const {
  const Layer& layer = pair_.matching().layers[index];
  const Sided<LinearPart> linear = linearPartsAt(index);
  Patch patch = withReferenceBias(pair_, layer, linear);
  const auto scales = biasScalesOf(pair_, layer, linear);
  const Quantizer* weights = comparison_.quantizerAt(comparison_.layers[index].weights->quantizer);
  if (!scales || scales->ratios.empty() || scales->mismatch() || weights == nullptr ||
      !weights->quantization.scale)
    return patch;
  const std::vector<double> fills = scales->fillsOf(linear);
  if (std::ranges::max(fills) <= BiasScales::kOverflows) return patch;
  // A bias takes its scale from the weights', so making room for it rounds those more coarsely.
  Quantization larger = weights->quantization;
  const Tensor factors = larger.scale.size() == std::ssize(fills) ? Tensor::list(fills)
                                                                  : Tensor::scalar(std::ranges::max(fills));
  larger.scale = binary(BinaryOp::Mul, toFloat(larger.scale),
                        toFloat(binary(BinaryOp::Max, factors, Tensor::scalar(1.0))));
  patch.add(withWeights(pair_, layer, [larger](const WeightPair& both) {
    const Tensor rounded = roundedAsStored(both, both.values.reference, larger);
    return rounded ? rounded : both.values.quantized;
  }));
  return patch;
}

Patch Patcher::ofRounding(FixKind kind, const RoundingSite& site) const {
  if (kind == kindRemoving(site) || (kind == FixKind::FloatNodes && site.isStored())) return site.removal;
  Patch patch;
  if (kind == FixKind::RaiseEpsilon && site.number.quantized == 0 && site.number.reference != 0) {
    const int input = site.removal.steps.at(site.step)->operands.begin()->first;
    const Plan& plan = pair_.plan(Side::Quantized);
    const Tensor held = plan.constant(plan.step(site.step).inputs[input]);
    patch.change(
        site.step,
        {.operands = {{input, Tensor::filled(held.type(), held.shape(),
                                             std::copysign(kRaisedEpsilon, site.number.reference))}}});
  }
  const ActivationRounding* rounding =
      site.activation == kNone ? nullptr : &sites_->activations()[site.activation];
  const bool hasRange = rounding != nullptr && rounding->hasPlainRange();
  const Quantizer* quantizer = comparison_.quantizerAt(site.quantizer);
  if (kind == FixKind::WiderTensors && !site.isStored() && quantizer != nullptr &&
      quantizer->quantization.grid.bits() < 16) {
    if (!hasRange) return site.removal;
    const Range range = rounding->range();
    return reround(pair_, *rounding,
                   quantizationForRange(Grid::ofBits(16, true), Tensor::scalar(range.lowest),
                                        Tensor::scalar(range.highest), false));
  }
  if (kind != FixKind::NewRanges || !hasRange) return patch;
  const Histogram values = measurements_->references[site.layer].histogram();
  if (values.counts.empty()) return patch;
  const Quantization fitted = refit(*quantizer, values);
  patch = reround(pair_, *rounding, fitted);
  // Quantizing again would also restore the biases whose scale came from a range that was far too wide.
  if (quantizer->quantization.scale.item() >= kCoarseBiasRatio * fitted.scale.item()) {
    for (const int reader : biasesScaledBy(*quantizer))
      patch.add(withReferenceBias(pair_, pair_.matching().layers[reader], linearPartsAt(reader)));
  }
  return patch;
}

Patch Patcher::restoredActivation(int index) {
  const Layer& layer = pair_.matching().layers[index];
  Patch patch;
  // With factors in the channels, the range was calibrated on what escaped.
  for (const int site : layer.factors ? sites().inLayer(index) : std::vector<int>()) {
    if (const int own = sites()[site].activation; own != kNone && sites().activations()[own].roundsLayer)
      patch.add(sites()[site].removal);
  }
  const Rerounding clamp{layer.absorbedClamp, layer.order.empty() ? layer.factors : Tensor()};
  patch.change(pair_.groupOf(layer, Side::Quantized).stages[layer.lastStage.quantized].step,
               {.afterwards = [clamp](const Tensor& x) { return clamp.apply(x); }});
  return patch;
}

}  // namespace ql
