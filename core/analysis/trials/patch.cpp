#include "core/analysis/trials/patch.h"

#include <algorithm>
#include <cmath>

#include <mutex>
#include "core/base/memory.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"

namespace ql {
namespace {

Tensor clampTo(const Tensor& x, Bounds bounds) {
  return bounds == Bounds() ? x : clamp(x, Tensor::scalar(bounds.lowest), Tensor::scalar(bounds.highest));
}

bool isHalf(DType type) { return type == DType::Float16 || type == DType::BFloat16; }

/// A constant that overflowed when the model was converted, as attention masks do, becomes finite again.
Tensor widened(const Tensor& x, bool constant) {
  if (!x || !isHalf(x.type())) return x;
  const double largest = infoOf(x.type()).highest;
  return constant && x.size() == 1 ? clampTo(toFloat(x), {-largest, largest}) : toFloat(x);
}

/// The steps that carry codes from `slot` to where they are dequantized.
struct CodePath {
  std::vector<StepId> steps;
  bool plain = true;  ///< None needs codes as such, and all read them as `made` made them.

  CodePath(const DataFlow& flow, SlotId slot, const Quantization& made) {
    for (Slots pending{slot}; !pending.empty();) {
      const SlotId current = pending.back();
      pending.pop_back();
      for (const StepId id : flow.readers(current)) {
        const Step& step = flow.plan().step(id);
        const std::string& op = step.meaning.op;
        if (step.meaning.role == Role::Dequantize) {
          steps.push_back(id);
          if (!made.scale) continue;
          const Quantization read = flow.quantizationOf(id);
          plain = plain && read.scale && read.scale.toDoubles() == made.scale.toDoubles() &&
                  read.zeroPointAt(0) == made.zeroPointAt(0);
          continue;
        }
        const bool keepsCodes = op == "Cast"
                                    ? isInteger(step.meaning.grid.codeType)
                                    : step.meaning.role == Role::Move || op == "MaxPool" || op == "Gather";
        plain = plain && keepsCodes && op != "Pad" && step.inputs[0] == current;
        if (keepsCodes && op == "Cast") steps.push_back(id);
        if (keepsCodes && step.outputs[0] != kNone) pending.push_back(step.outputs[0]);
      }
    }
  }
};

Tensor unroundedCodes(const Tensor& real, const Quantization& codes) {
  return cast(toUnroundedCodes(real, codes), DType::Float64);
}

/// Lets what inPlaceOfCodes() gives pass the steps that would round it or dequantize it again.
void openCodePath(const DataFlow& flow, SlotId slot, Edits& edits) {
  for (const StepId id : CodePath(flow, slot, {}).steps) {
    const Step& step = flow.plan().step(id);
    Kernel& kernel = edits.kernels.try_emplace(id, std::cref(step.kernel)).first->second;
    kernel = [kernel = std::move(kernel), isCast = step.meaning.role == Role::Move](const Tensors& in) {
      return in[0].type() == DType::Float32 || (isCast && in[0].type() == DType::Float64) ? Tensors{in[0]}
                                                                                          : kernel(in);
    };
  }
}

/// `rounding` must outlive the kernel.
Kernel reroundingKernel(const DataFlow& flow, StepId id, const Rerounding& rounding) {
  const Step& step = flow.plan().step(id);
  const bool givesReal =
      step.meaning.role != Role::Quantize || CodePath(flow, step.outputs[0], flow.quantizationOf(id)).plain;
  return [&grid = step.meaning.grid, &rounding, givesReal](const Tensors& in) {
    const Tensor values = rounding.apply(in[0]);
    return Tensors{givesReal ? values : unroundedCodes(values, {grid, in[1], in[2]})};
  };
}

Kernel changedKernel(const PreparedPair& pair, StepId id, const std::shared_ptr<const Change>& change) {
  const Plan& plan = pair.plan(Side::Quantized);
  const Step& step = plan.step(id);
  Kernel kernel = change->rounding
                      ? reroundingKernel(pair.anatomy(Side::Quantized).flow(), id, *change->rounding)
                      : std::cref(step.kernel);
  if (change->inFloat32 && step.meaning.op == "Cast" && isHalf(step.meaning.grid.codeType)) {
    kernel = [](const Tensors& in) { return Tensors{toFloat(in[0])}; };
  }
  return [&pair, &plan, &step, kernel = std::move(kernel), change](Tensors in) {
    for (const auto& [index, operand] : change->operands) in[index] = operand.get();
    for (const auto& [index, slot] : change->fromReference)
      in[index] = pair.plan(Side::Reference).constant(slot);
    for (std::size_t index = 0; index < in.size(); ++index) {
      if (change->operandGrid) in[index] = fakeQuantize(toFloat(in[index]), *change->operandGrid);
      if (change->inFloat32) in[index] = widened(in[index], plan.isConstant(step.inputs[index]));
    }
    Tensors out = kernel(in);
    Tensor& result = out.at(0);
    if (change->shift)
      result = binary(BinaryOp::Add, result, alongAxis(change->shift, change->shiftAxis, result.rank()));
    if (change->afterwards) result = change->afterwards(result);
    return out;
  };
}

/// For a step that stays in half precision. An operand that a trial left in float32 must neither be rounded
/// here, which is another step's doing, nor widen the result.
Kernel keepingHalf(Kernel kernel, std::vector<int> halfInputs, DType result) {
  return [kernel = std::move(kernel), halfInputs = std::move(halfInputs), result](Tensors in) {
    if (std::ranges::all_of(halfInputs, [&](int index) { return !in[index] || isHalf(in[index].type()); }))
      return kernel(in);
    for (Tensor& operand : in) operand = widened(operand, false);
    Tensors out = kernel(in);
    for (Tensor& values : out) {
      if (values && values.type() == DType::Float32) values = cast(values, result);
    }
    return out;
  };
}

Change merged(Change base, const Change& other) {
  if (other.rounding) base.rounding = other.rounding;
  for (const auto& [index, tensor] : other.operands) {
    base.operands.insert_or_assign(index, tensor);
    base.fromReference.erase(index);
  }
  // The reference's own bias needs no correction.
  if (!other.fromReference.empty()) base.shift = {};
  if (other.shift)
    std::erase_if(base.fromReference,
                  [&](const auto& entry) { return !other.operands.empty() || entry.first > 1; });
  for (const auto& [index, slot] : other.fromReference) base.fromReference[index] = slot;

  if (other.operandGrid) base.operandGrid = other.operandGrid;
  if (other.shift) std::tie(base.shift, base.shiftAxis) = std::pair(other.shift, other.shiftAxis);
  if (other.afterwards) base.afterwards = other.afterwards;
  base.inFloat32 = base.inFloat32 || other.inFloat32;
  return base;
}

}  // namespace

struct Operand::State {
  std::function<Tensor()> make;
  bool cheap = false;
  std::mutex mutex;
  Tensor kept;
};

Operand::Operand(Tensor tensor) : state_(std::make_shared<State>()) { state_->kept = std::move(tensor); }

Operand::Operand(std::function<Tensor()> make, bool cheap) : state_(std::make_shared<State>()) {
  state_->make = std::move(make);
  state_->cheap = cheap;
}

Tensor Operand::get() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->kept) return state_->kept;
  Tensor made = state_->make();
  if (!state_->cheap || hasRoomForCaches()) state_->kept = made;
  return made;
}

Tensor Rerounding::apply(const Tensor& x) const {
  Tensor values = toFloat(x);
  if (factors && std::isfinite(clamp.highest)) {
    values = binary(BinaryOp::Mul, clampTo(binary(BinaryOp::Div, values, factors), clamp), factors);
  } else {
    values = clampTo(values, clamp);
  }
  if (gain) values = binary(BinaryOp::Mul, values, gain);
  return quantization ? fakeQuantize(values, *quantization) : values;
}

void Patch::change(StepId step, Change change) {
  add({.steps = {{step, std::make_shared<const Change>(std::move(change))}}});
}

void Patch::add(const Patch& other) {
  for (const auto& [step, change] : other.steps) {
    auto& own = steps[step];
    own = own && own != change ? std::make_shared<const Change>(merged(*own, *change)) : change;
  }
  for (const auto& [slot, change] : other.inputs) inputs[slot] = change;
  recomputed.insert(other.recomputed.begin(), other.recomputed.end());
}

Tensor inPlaceOfCodes(const DataFlow& flow, SlotId slot, const Tensor& real, const Quantization& codes) {
  return CodePath(flow, slot, codes).plain ? real : unroundedCodes(real, codes);
}

Edits editsFor(const PreparedPair& pair, const Patch& patch) {
  const Anatomy& model = pair.anatomy(Side::Quantized);
  const Plan& plan = model.plan();
  Edits edits;
  std::set<StepId> widenedSteps;
  for (const auto& [id, change] : patch.steps) {
    edits.kernels.emplace_hint(edits.kernels.end(), id, changedKernel(pair, id, change));
    for (const auto& [index, operand] : change->operands) edits.operands[{id, index}] = Tensor();
    for (const auto& [index, slot] : change->fromReference) edits.operands[{id, index}] = Tensor();
    if (change->inFloat32) widenedSteps.insert(id);
  }
  for (const auto& [id, change] : patch.steps) {
    const Step& step = plan.step(id);
    const bool hasOtherTable = step.meaning.op == "Gather" && model.flow().codesIn(step.inputs[0]);
    if (step.meaning.role == Role::Quantize || hasOtherTable)
      openCodePath(model.flow(), step.outputs[0], edits);
  }
  for (const auto& [input, change] : patch.inputs) {
    if (change->rounding) openCodePath(model.flow(), input, edits);
  }
  for (const int layer : patch.recomputed) {
    const Tap& tap = pair.matching().layers[layer].taps.quantized;
    if (tap.codes) openCodePath(model.flow(), tap.slot, edits);
  }
  if (widenedSteps.empty()) return edits;
  for (const StepId id : model.flow().steps()) {
    const Step& step = plan.step(id);
    if (widenedSteps.contains(id) || step.meaning.role == Role::Move) continue;
    std::vector<int> halfInputs;
    DType result = DType::Float32;
    for (int index = 0; index < step.inputs.size(); ++index) {
      const SlotId input = step.inputs[index];
      const Sighting* seen = input == kNone ? nullptr : model.sighting(input);
      if (seen == nullptr || !isHalf(seen->type)) continue;
      halfInputs.push_back(index);
      result = seen->type;
    }
    if (halfInputs.empty()) continue;
    if (const Sighting* seen = step.outputs[0] == kNone ? nullptr : model.sighting(step.outputs[0]);
        seen != nullptr && !isHalf(seen->type))
      result = DType::Float32;
    Kernel& kernel = edits.kernels.try_emplace(id, std::cref(step.kernel)).first->second;
    kernel = keepingHalf(std::move(kernel), std::move(halfInputs), result);
  }
  return edits;
}

Patch withWeights(const PreparedPair& pair, const Layer& layer,
                  std::function<Tensor(const WeightPair&)> make) {
  // Weights that are each multiplied so often take less time to make than to use.
  constexpr std::int64_t kManyUses = 256;
  const Anatomy& model = pair.anatomy(Side::Quantized);
  const Group& group = pair.groupOf(layer, Side::Quantized);
  const Step& head = *model.headOf(group);
  const Sighting* result = model.sightingOf(group.stages[0]);
  const bool cheap = head.meaning.op == "MatMul" && result != nullptr && !result->shape.empty() &&
                     elementCount(result->shape) >= kManyUses * result->shape.back();
  const auto asStored = [&pair, &layer, make = std::move(make)] {
    const WeightPair weights = *pair.weightsOf(layer);
    return fromOutputMajor(make(weights), weights.layout, weights.shape);
  };
  Patch patch;
  patch.change(group.stages[0].step, {.operands = {{head.meaning.weights->input, Operand(asStored, cheap)}}});
  return patch;
}

Patch withReferenceBias(const PreparedPair& pair, const Layer& layer, const Sided<LinearPart>& linear) {
  const auto& [reference, quantized] = linear;
  Patch patch;
  if (!reference.biasKnown || !quantized.biasKnown || reference.bias == quantized.bias) return patch;
  const Step& head = *pair.anatomy(Side::Quantized).headOf(pair.groupOf(layer, Side::Quantized));
  if (!head.meaning.channelAxis) return patch;
  std::vector<float> shift(quantized.bias.size());
  for (std::size_t channel = 0; channel < shift.size(); ++channel) {
    const double later =
        quantized.factor[channel] == 0 ? 1 : quantized.factor[channel] / quantized.unmovedFactor[channel];
    shift[channel] = static_cast<float>((reference.bias[channel] - quantized.bias[channel]) / later);
  }
  patch.change(quantized.lastUnmoved, {.shift = Tensor::list(shift), .shiftAxis = *head.meaning.channelAxis});
  return patch;
}

Patch withReferenceWeights(const PreparedPair& pair, const Layer& layer) {
  return withWeights(pair, layer, [](const WeightPair& weights) {
    // Where both models keep their batch norms, the reference's goes into the weights here.
    const bool sameFactors =
        weights.folded || weights.linear.reference.factor == weights.linear.quantized.factor;
    const Tensor& values = weights.values.reference;
    return sameFactors ? values : scaleChannels(values, foldingFactors(weights.linear));
  });
}

Sided<LinearPart> linearPartsOf(const PreparedPair& pair, const Layer& layer, std::int64_t channels) {
  Sided<LinearPart> linear;
  for (const Side side : kSides)
    linear[side] = linearPartOf(pair.anatomy(side), pair.groupOf(layer, side), channels);
  return linear;
}

}  // namespace ql
