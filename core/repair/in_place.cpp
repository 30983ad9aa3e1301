#include "core/repair/in_place.h"

#include "core/analysis/fixes/places.h"
#include "core/analysis/scales/apply_side_file.h"
#include "core/analysis/trials/activation_roundings.h"
#include "core/analysis/trials/weight_rounding.h"
#include "core/formats/tensorflow/rewrite_ranges.h"

namespace ql::repair {
namespace {

/// Less is within what other samples would change, and a trained range knows more than these do.
constexpr double kClearGainDb = 2;

bool canBeRewritten(const Quantizer& quantizer) {
  return quantizer.step != kNone && quantizer.quantization.perTensor() && !quantizer.nodes.empty() &&
         !quantizer.doesNothing() && quantizer.spelling != "PocketFlow";
}

/// A rounding of the same kind that suits the values; nothing unless that is
/// clearly better than now.
std::optional<Quantization> betterRounding(const Quantizer& quantizer, const Histogram& values) {
  if (values.counts.empty()) return std::nullopt;
  const Grid& grid = quantizer.quantization.grid;
  const auto decibelsOf = [&](const Quantization& quantization) {
    const auto [lowest, highest] = quantization.range();
    return estimateSqnrDb(values, {lowest, highest}, grid.highest - grid.lowest);
  };
  Quantization fitted = refit(quantizer, values);
  if (quantizer.powerOfTwo() && quantizer.symmetric()) {
    // A position that covers the last outlier can waste half of the codes.
    Quantization finer = fitted;
    finer.scale = Tensor::scalar(static_cast<float>(fitted.scale.item() / 2));
    if (decibelsOf(finer) > decibelsOf(fitted) + kClearGainDb) fitted = finer;
  }
  return decibelsOf(fitted) > decibelsOf(quantizer.quantization) + kClearGainDb ? std::optional(fitted)
                                                                                : std::nullopt;
}

std::set<int> quantizersNamedBy(const Fixes& fixes, const Comparison& comparison) {
  std::set<int> quantizers;
  const FixPlaces places(comparison);
  for (const Fix& fix : fixes) {
    for (const int index : places.layersOf(fix)) {
      const LayerResult& layer = comparison.layers[index];
      if (fix.kind == FixKind::NewRanges) quantizers.insert(layer.quantizer);
      if (fix.kind == FixKind::FitWeightScales && layer.weights) quantizers.insert(layer.weights->quantizer);
    }
  }
  return quantizers;
}

}  // namespace

bool isRepairedInPlace(const Model& quantized) {
  return quantized.format == Format::TensorFlow || !quantized.sideFile.empty();
}

std::vector<NewRanges> rangesWorthTrying(const PreparedPair& pair, const Comparison& comparison,
                                         const Fixes& only) {
  const std::vector<Quantizer>& quantizers = comparison.models.quantized->quantizers;
  NewRanges ofActivations;
  NewRanges ofWeights;
  for (const LayerResult& layer : comparison.layers) {
    if (comparison.inputsGenerated || layer.quantizer == kNone || layer.rescaled ||
        !canBeRewritten(quantizers[layer.quantizer]))
      continue;
    if (const auto better = betterRounding(quantizers[layer.quantizer], layer.histograms.reference))
      ofActivations[layer.quantizer] = *better;
  }
  const Plan& plan = pair.plan(Side::Quantized);
  for (int index = 0; index < quantizers.size(); ++index) {
    const Quantizer& quantizer = quantizers[index];
    if (quantizer.subject == Quantized::Activation || !canBeRewritten(quantizer)) continue;
    const Tensor stored = constantOrAbsent(plan, plan.step(quantizer.step).inputs[0]);
    if (const auto better = stored ? betterRounding(quantizer, histogramOf(stored)) : std::nullopt)
      ofWeights[index] = *better;
  }
  if (!only.empty()) {
    const std::set<int> named = quantizersNamedBy(only, comparison);
    for (NewRanges* ranges : {&ofActivations, &ofWeights})
      std::erase_if(*ranges, [&](const auto& entry) { return !named.contains(entry.first); });
  }
  std::vector<NewRanges> sets{ofActivations, ofWeights};
  std::erase_if(sets, [](const NewRanges& set) { return set.empty(); });
  if (sets.size() == 2) sets.emplace_back(ofActivations).merge(ofWeights);
  return sets;
}

std::string withNewRanges(const OpenModel& quantized, const NewRanges& ranges) {
  if (!quantized.file->sideFile.empty())
    return sideFileWithChanges(quantized, {ranges.begin(), ranges.end()});
  std::map<std::string, Quantization> byNode;
  for (const auto& [index, quantization] : ranges)
    byNode[quantized.graph().nodes[quantized.plan->step(quantized.quantizers[index].step).node].name] =
        quantization;
  return inContext(quantized.file->path, [&] { return withTensorFlowRanges(quantized.file->path, byNode); });
}

}  // namespace ql::repair
