#include "core/analysis/model/scheme.h"

#include <algorithm>
#include <set>

#include "core/analysis/model/rounding_flow.h"
#include "core/match/data_flow.h"

namespace ql {
namespace {

using Quantizers = std::vector<const Quantizer*>;

bool isHalfPrecision(const Quantizer& quantizer) {
  const DType type = quantizer.quantization.grid.codeType;
  return isFloat(type) && infoOf(type).bits >= 16;
}

/// The distinct answers of `describe`, the most frequent first.
std::string listKinds(const Quantizers& quantizers,
                      const std::function<std::string(const Quantizer&)>& describe) {
  std::map<std::string, int> counts;
  for (const Quantizer* quantizer : quantizers) ++counts[describe(*quantizer)];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(kind);
  std::ranges::stable_sort(kinds, std::greater{}, [&](const std::string& kind) { return counts[kind]; });
  return join(kinds, tr(" or "));
}

std::string granularityOf(const Quantizer& quantizer) {
  const Quantization& quantization = quantizer.quantization;
  if (quantizer.dynamic) return tr("ranges taken at run time");
  if (quantization.grid.blockSize > 0) return tr("in blocks of {}", quantization.grid.blockSize);
  return quantization.scale.size() > 1 ? tr("per channel") : tr("per tensor");
}

/// "int8 (per channel, symmetric)".
std::string describeGroup(const Quantizers& all) {
  std::string types = listKinds(
      all, [](const Quantizer& q) { return q.packed() ? q.spelling : q.quantization.grid.typeName(); });
  Quantizers scaled = all;
  std::erase_if(scaled, [](const Quantizer* q) { return isHalfPrecision(*q); });
  if (scaled.empty()) return types;
  std::vector<std::string> traits{listKinds(scaled, granularityOf)};
  std::erase_if(scaled, [](const Quantizer* q) { return q->dynamic || q->packed(); });
  if (!scaled.empty()) {
    const std::size_t symmetric = std::ranges::count_if(scaled, &Quantizer::symmetric);
    const char* otherwise =
        2 * symmetric > scaled.size() ? trLater("mostly symmetric") : trLater("asymmetric");
    traits.push_back(symmetric == scaled.size() ? tr("symmetric") : tr(otherwise));
    if (std::ranges::all_of(scaled, &Quantizer::powerOfTwo)) traits.push_back(tr("power-of-two scales"));
  }
  return fmt::format("{} ({})", types, join(traits, ", "));
}

std::string sentenceFor(const Quantizers& weights, const Quantizers& activations) {
  if (weights.empty() && activations.empty()) return tr("Nothing in this model is quantized.");
  if (activations.empty()) return tr("Weights are {}, and activations stay float.", describeGroup(weights));
  if (weights.empty()) return tr("Activations are {}, and weights stay float.", describeGroup(activations));
  return tr("Weights are {}, and activations are {}.", describeGroup(weights), describeGroup(activations));
}

struct WeightSize {
  SlotId source = kNone;
  std::int64_t count = 0;
  int bits = 32;
};

/// Looks behind the roundings, so that no large tensor is dequantized just to be counted.
WeightSize sizeOfWeights(const Plan& plan, SlotId slot) {
  WeightSize size;
  for (StepId id; (id = plan.producerOf(slot, Form::Canonical)) != kNone;) {
    const Meaning& meaning = plan.step(id).meaning;
    const bool keepsCount = meaning.role == Role::Move && size.bits == 32 && meaning.op != "Pad";
    if (!keepsCount && !rounds(meaning.role) && meaning.role != Role::Dequantize) break;
    if (!keepsCount) size.bits = std::min(size.bits, meaning.grid.bits());
    slot = plan.step(id).inputs[0];
  }
  size.source = slot;
  try {
    const Tensor stored = plan.constant(slot);
    size.count = stored.size();
    size.bits = std::min(size.bits, infoOf(stored.type()).bits);
  } catch (const Error&) {
    size.count = 0;  // A run reports what is wrong with them.
  }
  return size;
}

std::string sizeSentence(const QuantizationScheme& scheme) {
  std::string file = scheme.referenceFileBytes
                         ? tr("The file went from {} to {}.", formatBytes(*scheme.referenceFileBytes),
                              formatBytes(scheme.fileBytes))
                         : tr("The file takes {}.", formatBytes(scheme.fileBytes));
  if (scheme.weightBytes == scheme.weightBytesAsFloat) return file;
  return file + ' ' +
         tr("The weights need {} at their bit widths, against {} as float32.",
            formatBytes(scheme.weightBytes), formatBytes(scheme.weightBytesAsFloat));
}

/// Null for a layer that is rounded on both sides.
const char* whyActivationsAreFloat(const RoundingFlow& flow, bool readsFloat, SlotId result) {
  if (flow.getsRounded(result)) return readsFloat ? trLater("Its input is not quantized.") : nullptr;
  return readsFloat ? trLater("Neither its input nor its result is quantized.")
                    : trLater("Its result is not quantized.");
}

void inspectLayers(const OpenModel& model, bool fixedRanges, QuantizationScheme& scheme) {
  const Plan& plan = *model.plan;
  const RoundingFlow flow(plan);
  std::set<SlotId> counted;
  std::set<NodeId> refused;
  for (const Refusal& refusal : plan.refusals()) refused.insert(refusal.node);
  // A node may be several steps. What passes between those is its own business.
  const auto fromElsewhere = [&](SlotId slot, NodeId node) {
    const StepId producer = plan.producerOf(slot, Form::Canonical);
    return producer == kNone || plan.step(producer).node != node;
  };
  std::map<NodeId, SlotId> results;
  std::set<NodeId> floatWeights;
  std::set<NodeId> floatInputs;
  for (const Step& step : plan.steps()) {
    if (step.form == Form::Written || refused.contains(step.node)) continue;
    if (const SlotId weights = constantWeightsOf(plan, step); weights != kNone) {
      const WeightSize size = sizeOfWeights(plan, weights);
      if (size.bits == 32) floatWeights.insert(step.node);
      if (counted.insert(size.source).second) {
        scheme.weightBytesAsFloat += size.count * 4;
        scheme.weightBytes += (size.count * size.bits + 7) / 8;
      }
    }
    if (!flow.startsLayer(step)) continue;
    results[step.node] = step.outputs[0];
    for (const SlotId in : step.inputs) {
      if (flow.isActivation(in) && !flow.isRounded(in) && fromElsewhere(in, step.node))
        floatInputs.insert(step.node);
    }
  }
  for (const auto& [node, result] : results) {
    const char* reason =
        fixedRanges ? whyActivationsAreFloat(flow, floatInputs.contains(node), result) : nullptr;
    // TensorFlow Lite does not fuse DEQUANTIZE and QUANTIZE into the operator between them.
    if (reason == nullptr && fixedRanges && model.file->format == Format::TfLite && plan.isValue(result) &&
        plan.value(result).type == DType::Float32) {
      reason = trLater("It computes in float, between a DEQUANTIZE and a QUANTIZE.");
    }
    if (floatWeights.contains(node)) reason = trLater("Its weights are not quantized.");
    if (reason != nullptr) scheme.floatLayers.push_back({node, tr(reason)});
  }
}

}  // namespace

QuantizationScheme describeScheme(const OpenModel& model, const OpenModel* reference) {
  QuantizationScheme scheme{.fileBytes = model.file->fileBytes};
  if (reference != nullptr) scheme.referenceFileBytes = reference->file->fileBytes;
  Quantizers weights;
  Quantizers activations;
  for (int index = 0; index < model.quantizers.size(); ++index) {
    const Quantizer& quantizer = model.quantizers[index];
    if (quantizer.doesNothing()) {
      scheme.idleQuantizers.push_back(index);
    } else if (quantizer.subject != Quantized::Bias) {
      (quantizer.subject == Quantized::Weight ? weights : activations).push_back(&quantizer);
    }
  }
  scheme.sentence = sentenceFor(weights, activations);
  const bool fixedRanges = std::ranges::any_of(
      activations, [](const Quantizer* q) { return !q->dynamic && !isHalfPrecision(*q); });
  inspectLayers(model, fixedRanges, scheme);
  if (weights.empty() && activations.empty()) scheme.floatLayers.clear();
  scheme.size = sizeSentence(scheme);
  return scheme;
}

}  // namespace ql
