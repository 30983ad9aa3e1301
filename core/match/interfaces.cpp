#include "core/match/interfaces.h"

#include <algorithm>

#include <set>
#include "core/graph/token_inputs.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Batch lengths are not compared: a sample is a batch of one, whatever the file was exported with.
bool fits(const Shape& shape, const DeclaredShape& declared) {
  if (shape.size() != declared.size()) return false;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    if (declared[axis].length >= 0 && declared[axis].length != shape[axis]) return false;
  }
  return true;
}

/// The count of elements over the fixed dimensions after the first, or -1 when the shape is unknown.
double fixedSizeOf(const Value& value) {
  if (!value.shape) return -1;
  double size = 1;
  for (std::size_t axis = 1; axis < value.shape->size(); ++axis)
    size *= static_cast<double>(std::max<std::int64_t>((*value.shape)[axis].length, 1));
  return size;
}

Tensor arrangedFor(const Tensor& tensor, const Value& input) {
  if (!input.shape || fits(tensor.shape(), *input.shape)) return tensor;
  for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst}) {
    Tensor converted = transpose(tensor, orderFor(layout, tensor.rank()));
    if (fits(converted.shape(), *input.shape)) return converted;
  }
  Shape shape;
  for (const Dimension& dimension : *input.shape)
    shape.push_back(shape.empty() || dimension.length < 0 ? 1 : dimension.length);
  if (elementCount(shape) != tensor.size()) {
    fail(
        "the quantized model's input '{}' has shape {}, but the reference's has {}: these may not be the "
        "same network",
        input.name, formatShape(*input.shape), formatShape(tensor.shape()));
  }
  return tensor.reshaped(shape);
}

/// Pairs off what `match` accepts, among what is still unpaired.
template <class Match>
void pairOff(Sided<Slots>& unpaired, std::vector<Sided<SlotId>>& pairs, Match match) {
  std::erase_if(unpaired.reference, [&](SlotId reference) {
    const auto partner = std::ranges::find_if(unpaired.quantized,
                                              [&](SlotId quantized) { return match(reference, quantized); });
    if (partner == unpaired.quantized.end()) return false;
    pairs.push_back({reference, *partner});
    unpaired.quantized.erase(partner);
    return true;
  });
}

}  // namespace

InputAdapter::InputAdapter(const Sided<const DataFlow*>& flows) {
  const Plan& reference = flows.reference->plan();
  const Plan& quantized = flows.quantized->plan();
  const Slots sources = slotsOf(reference.graph().inputs);
  Sided<Slots> unpaired{sources, slotsOf(quantized.graph().inputs)};
  const auto name = [](const Plan& plan, SlotId slot) -> const std::string& { return plan.value(slot).name; };
  pairOff(unpaired, pairs_, [&](SlotId r, SlotId q) { return name(reference, r) == name(quantized, q); });
  // Masks, positions and caches that only one model takes stand for nothing of the other's.
  for (const Side side : kSides) {
    const Plan& other = flows[opposite(side)]->plan();
    std::erase_if(unpaired[side], [&](SlotId slot) {
      const InputRole role = roleOf(flows[side]->plan().value(slot));
      const auto hasRole = [&](SlotId id) { return roleByName(other.value(id).name) == role; };
      const bool countsDiffer = reference.graph().inputs.size() != quantized.graph().inputs.size();
      return role != InputRole::Other && tokenInputOf(reference.graph()) != kNone && countsDiffer &&
             (role == InputRole::Cache || std::ranges::none_of(unpaired[opposite(side)], hasRole));
    });
  }
  // Converters decorate names: serving_default_image:0, image_int8.
  pairOff(unpaired, pairs_, [&](SlotId r, SlotId q) {
    return name(reference, r).size() > 2 && name(quantized, q).find(name(reference, r)) != std::string::npos;
  });
  pairOff(unpaired, pairs_, [&](SlotId r, SlotId q) {
    return fixedSizeOf(reference.value(r)) == fixedSizeOf(quantized.value(q));
  });
  pairOff(unpaired, pairs_, [](SlotId, SlotId) { return true; });
  if (!unpaired.quantized.empty()) {
    fail("the quantized model's input '{}' has no counterpart in the reference",
         name(quantized, unpaired.quantized[0]));
  }

  for (const Side side : kSides) {
    const Graph& graph = flows[side]->plan().graph();
    for (const ValueId input : graph.inputs) {
      const auto pair = std::ranges::find(pairs_, input, &Sided<SlotId>::quantized);
      const bool filled = side == Side::Quantized && pair == pairs_.end();
      SlotId source = side == Side::Reference || filled ? input : pair->reference;
      if (filled) source = tokenInputOf(reference.graph());
      targets_[side].push_back(
          {.source = static_cast<std::size_t>(std::ranges::find(sources, source) - sources.begin()),
           .value = &graph.values[input],
           .codes = flows[side]->codesIn(input),
           .filled = filled});
    }
  }
}

Tensor InputAdapter::unroundedInput(Side side, std::size_t index, const Tensors& sample) const {
  const Target& target = targets_[side].at(index);
  Tensor tensor = sample.at(target.source);
  if (target.filled) return filledInput(*target.value, tensor.shape());
  const std::optional<Quantization>& given = targets_.reference[target.source].codes;
  if (given && !isFloat(tensor.type())) tensor = dequantize(tensor, *given);
  return side == Side::Quantized ? arrangedFor(tensor, *target.value) : tensor;
}

Tensors InputAdapter::inputsFor(Side side, const Tensors& sample) const {
  Tensors inputs;
  for (const Target& target : targets_[side]) {
    Tensor tensor = unroundedInput(side, inputs.size(), sample);
    if (target.codes) tensor = quantize(tensor, *target.codes);
    inputs.push_back(cast(tensor, target.value->type.value_or(tensor.type())));
  }
  return inputs;
}

Slots outputsWorthMatching(const Graph& reference, const Graph& quantized) {
  const std::set<SlotId> outputs(quantized.outputs.begin(), quantized.outputs.end());
  Slots named;
  for (const ValueId output : reference.outputs) {
    named.push_back(quantized.findValue(reference.values[output].name));
    if (!outputs.contains(named.back())) return slotsOf(quantized.outputs);
  }
  return named;
}

std::vector<Sided<SlotId>> guessOutputPairs(const Sided<const Anatomy*>& models) {
  const auto sizesAgree = [&](SlotId r, SlotId q) {
    const Sighting* reference = models.reference->sighting(r);
    const Sighting* quantized = models.quantized->sighting(q);
    return reference == nullptr || quantized == nullptr ||
           elementCount(reference->shape) == elementCount(quantized->shape);
  };
  const auto name = [&](Side side, SlotId slot) -> const std::string& {
    return models[side]->plan().value(slot).name;
  };
  const auto valuesAgree = [&](SlotId r, SlotId q) {
    const Sighting* reference = models.reference->sighting(r);
    const Sighting* quantized = models.quantized->sighting(q);
    return reference != nullptr && quantized != nullptr &&
           correlation(reference->glimpses->at(0), quantized->glimpses->at(0)) > 0.9;
  };
  Sided<Slots> unpaired{models.reference->flow().outputs(), models.quantized->flow().outputs()};
  std::vector<Sided<SlotId>> pairs;
  pairOff(unpaired, pairs, [&](SlotId r, SlotId q) {
    return sizesAgree(r, q) && name(Side::Reference, r) == name(Side::Quantized, q);
  });
  pairOff(unpaired, pairs, [&](SlotId r, SlotId q) { return sizesAgree(r, q) && valuesAgree(r, q); });
  pairOff(unpaired, pairs, sizesAgree);
  return pairs;
}

}  // namespace ql
