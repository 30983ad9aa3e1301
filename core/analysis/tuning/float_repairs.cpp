#include "core/analysis/tuning/float_repairs.h"

#include <algorithm>

namespace ql {
namespace {

/// A wider type keeps a range's faults, so one that cuts off this much is replaced.
constexpr double kSaturatingShare = 0.01;

/// The name that a node had before ONNX Runtime replaced it with an integer operator.
std::string nameBeforeQuantizing(const std::string& name) {
  constexpr std::string_view kSuffix = "_quant";
  return name.ends_with(kSuffix) ? name.substr(0, name.size() - kSuffix.size()) : name;
}

}  // namespace

FloatRepairs::FloatRepairs(const PreparedPair& pair, const Comparison& comparison)
    : pair_(pair),
      comparison_(comparison),
      roundings_(findActivationRoundings(pair)),
      repairs_(comparison.layers.size()),
      extraBytes_(repairs_.size()) {
  for (const ActivationRounding& rounding : roundings_)
    repairs_[rounding.layer].add(reround(pair, rounding, std::nullopt));
  for (int index = 0; index < repairs_.size(); ++index) {
    throwIfCancelled();
    addOperators(index);
    const std::optional<WeightResult>& result = comparison.layers[index].weights;
    if (!result || result->error.outcome == Outcome::Exact) continue;
    const Layer& layer = pair.matching().layers[index];
    const WeightPair weights = *pairWeights(pair.anatomies(), layer.pair.groups);
    int bits = infoOf(pair.plan(Side::Quantized).constant(weights.slots.quantized).type()).bits;
    if (result->quantizer != kNone)
      bits = comparison.models.quantized->quantizers[result->quantizer].quantization.grid.bits();
    if (bits >= 32) continue;
    repairs_[index].add(withReferenceWeightsAndBias(pair, layer, weights));
    extraBytes_[index] = weights.values.quantized.size() * (32 - bits) / 8;
  }
}

/// Half precision, and the roundings that an operator does to its own input.
void FloatRepairs::addOperators(int index) {
  const Anatomy& model = pair_.anatomy(Side::Quantized);
  const Layer& layer = pair_.matching().layers[index];
  for (int number = layer.firstStage.quantized; number <= layer.lastStage.quantized; ++number) {
    const Stage& stage = pair_.groupOf(layer, Side::Quantized).stages[number];
    if (stage.step == kNone) continue;
    const Step& step = model.plan().step(stage.step);
    Change change;
    if (const Sighting* seen = model.sightingOf(stage); seen != nullptr && isNarrowFloat(seen->type))
      change.precision = Precision::Float32;
    for (int input = 0; input < step.inputs.size(); ++input) {
      const StepId rounding = model.flow().roundingBehind(step.inputs[input]);
      if (rounding == kNone || !model.plan().step(rounding).meaning.insideOperator) continue;
      // Its siblings may share that rounding, so it stays, and this operator alone reads past it.
      change.sources[input] = model.plan().step(rounding).inputs[0];
    }
    if (change.precision != Precision::AsWritten || !change.sources.empty())
      repairs_[index].change(stage.step, std::move(change));
  }
}

std::vector<int> FloatRepairs::quantizedLayers() const {
  std::vector<int> layers;
  for (int index = 0; index < repairs_.size(); ++index) {
    if (!repairs_[index].empty() && comparison_.layers[index].own.outcome != Outcome::NotMeasured)
      layers.push_back(index);
  }
  return layers;
}

Repair FloatRepairs::inFloat(const std::vector<int>& layers) const {
  Repair repair;
  for (const int layer : layers) repair.add(repairs_[layer]);
  return repair;
}

Repair FloatRepairs::allInFloatBut(const std::vector<int>& layers) const {
  std::vector<int> others = quantizedLayers();
  std::erase_if(others, [&](int layer) { return std::ranges::count(layers, layer) > 0; });
  return inFloat(others);
}

std::int64_t FloatRepairs::extraBytes(const std::vector<int>& layers) const {
  std::int64_t bytes = 0;
  for (const int layer : layers) bytes += extraBytes_[layer];
  return bytes;
}

std::vector<int> FloatRepairs::tiedTo(int layer) const {
  std::set<int> tied{layer};
  for (const ActivationRounding& own : roundings_) {
    if (own.layer != layer) continue;
    for (const ActivationRounding& other : roundings_) {
      if (other.tie == own.tie) tied.insert(other.layer);
    }
  }
  return {tied.begin(), tied.end()};
}

Overrides FloatRepairs::overridesFor(const std::vector<int>& layers) const {
  Overrides overrides;
  const OpenModel& model = *comparison_.models.quantized;
  for (const int index : layers) {
    const LayerResult& layer = comparison_.layers[index];
    const NodeId node = layer.mainNode.quantized;
    if (node != kNone) overrides.denylist.push_back(comparison_.nameOf(layer, Side::Quantized));
    if (node != kNone && (layer.weights || layer.quantizer == kNone) &&
        !model.graph().nodes[node].name.empty()) {
      overrides.nodesToExclude.push_back(nameBeforeQuantizing(model.graph().nodes[node].name));
    }
    if (layer.quantizer == kNone) continue;
    Overrides::Activation activation{
        .tensor = comparison_.nameOf(layer, Side::Reference),
        .isSigned = model.quantizers[layer.quantizer].quantization.grid.lowest < 0};
    if (layer.saturatedShare > kSaturatingShare)
      activation.range = {layer.histograms.reference.lowest, layer.histograms.reference.highest};
    overrides.activations.push_back(std::move(activation));
  }
  return overrides;
}

}  // namespace ql
