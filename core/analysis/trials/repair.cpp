#include "core/analysis/trials/repair.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"

namespace ql {
namespace {

Tensor clampTo(const Tensor& x, Bounds bounds) {
  return bounds == Bounds() ? x : clamp(x, Tensor::scalar(bounds.lowest), Tensor::scalar(bounds.highest));
}

/// Keeps float16's 11 digits at any size.
Tensor roundDigits(const Tensor& x) {
  return mapElements(x, [](auto value) {
    int exponent = 0;
    const auto fraction = std::frexp(value, &exponent);
    return std::ldexp(std::rint(std::ldexp(fraction, 11)), exponent - 11);
  });
}

bool isHalf(DType type) { return type == DType::Float16 || type == DType::BFloat16; }

/// A constant that overflowed when the model was converted, as attention masks do, becomes finite again.
Tensor widened(const Tensor& x, bool constant) {
  if (!x || !isHalf(x.type())) return x;
  const double largest = infoOf(x.type()).highest;
  return constant && x.size() == 1 ? clampTo(toFloat(x), {-largest, largest}) : toFloat(x);
}

Kernel reroundingKernel(const Step& step, const Rerounding& rounding) {
  return [meaning = step.meaning, rounding](const Tensors& in) {
    const Tensor values = rounding.apply(in[0]);
    return Tensors{meaning.role == Role::Quantize ? toUnroundedCodes(values, {meaning.grid, in[1], in[2]})
                                                  : values};
  };
}

Kernel changedKernel(const Plan& plan, const Step& step, const std::shared_ptr<const Change>& change) {
  Kernel kernel = change->rounding ? reroundingKernel(step, *change->rounding) : step.kernel;
  if (change->precision != Precision::AsWritten && step.meaning.op == "Cast" &&
      isHalf(step.meaning.grid.codeType)) {
    kernel = [](const Tensors& in) { return Tensors{toFloat(in[0])}; };
  }
  return [&plan, &step, kernel, change](Tensors in) {
    for (std::size_t index = 0; index < in.size(); ++index) {
      if (change->operandGrid) in[index] = fakeQuantize(in[index], *change->operandGrid);
      if (change->precision != Precision::AsWritten)
        in[index] = widened(in[index], plan.isConstant(step.inputs[index]));
    }
    Tensors out = kernel(in);
    Tensor& result = out.at(0);
    if (change->shift)
      result = binary(BinaryOp::Add, result, alongAxis(change->shift, change->shiftAxis, result.rank()));
    if (change->clamp) result = clampTo(result, *change->clamp);
    if (change->precision == Precision::NoOverflow && result.type() == DType::Float32)
      result = roundDigits(result);
    return out;
  };
}

/// A step that stays in half precision must not be widened by a float32 operand from upstream.
Kernel keepingTypes(Kernel kernel, std::vector<std::optional<DType>> types) {
  return [kernel = std::move(kernel), types = std::move(types)](Tensors in) {
    for (std::size_t index = 0; index < in.size(); ++index) {
      if (types[index]) in[index] = cast(in[index], *types[index]);
    }
    return kernel(in);
  };
}

Change merged(Change base, const Change& other) {
  if (other.rounding) base.rounding = other.rounding;
  for (const auto& [index, tensor] : other.operands) base.operands[index] = tensor;
  for (const auto& [index, slot] : other.sources) base.sources[index] = slot;
  if (other.operandGrid) base.operandGrid = other.operandGrid;
  if (other.shift) std::tie(base.shift, base.shiftAxis) = std::pair(other.shift, other.shiftAxis);
  if (other.clamp) base.clamp = other.clamp;
  base.precision = std::max(base.precision, other.precision);
  return base;
}

}  // namespace

Tensor Rerounding::apply(const Tensor& x) const {
  Tensor values = clampTo(toFloat(x), clamp);
  if (gain) values = binary(BinaryOp::Mul, values, gain);
  return quantization ? fakeQuantize(values, *quantization) : values;
}

void Repair::change(StepId step, Change change) {
  add({.steps = {{step, std::make_shared<const Change>(std::move(change))}}});
}

void Repair::add(const Repair& other) {
  for (const auto& [step, change] : other.steps) {
    auto& own = steps[step];
    own = own && own != change ? std::make_shared<const Change>(merged(*own, *change)) : change;
  }
  for (const auto& [slot, change] : other.inputs) inputs[slot] = change;
  recomputed.insert(other.recomputed.begin(), other.recomputed.end());
}

Edits editsFor(const PreparedPair& pair, const Repair& repair) {
  const Anatomy& model = pair.anatomy(Side::Quantized);
  const Plan& plan = model.plan();
  Edits edits;
  std::set<StepId> widenedSteps;
  for (const auto& [id, change] : repair.steps) {
    edits.kernels[id] = changedKernel(plan, plan.step(id), change);
    for (const auto& [index, tensor] : change->operands) edits.operands[{id, index}] = tensor;
    for (const auto& [index, slot] : change->sources)
      edits.inputs.try_emplace(id, plan.step(id).inputs).first->second[index] = slot;
    if (change->precision != Precision::AsWritten) widenedSteps.insert(id);
  }
  if (widenedSteps.empty()) return edits;
  for (const StepId id : model.flow().steps()) {
    const Step& step = plan.step(id);
    if (widenedSteps.contains(id) || step.meaning.role == Role::Move) continue;
    std::vector<std::optional<DType>> types;
    for (const SlotId input : step.inputs) {
      const Sighting* seen = input == kNone ? nullptr : model.sighting(input);
      types.push_back(seen != nullptr && isHalf(seen->type) ? std::optional(seen->type) : std::nullopt);
    }
    Kernel& kernel = edits.kernels.try_emplace(id, step.kernel).first->second;
    kernel = keepingTypes(std::move(kernel), std::move(types));
  }
  return edits;
}

Repair withWeights(const PreparedPair& pair, const Layer& layer, const WeightPair& weights,
                   const Tensor& values) {
  const StepId head = pair.groupOf(layer, Side::Quantized).stages[0].step;
  Tensor operand = fromOutputMajor(values, weights.layout, weights.shape);
  if (const auto codes = pair.anatomy(Side::Quantized).flow().codesIn(weights.slots.quantized))
    operand = toUnroundedCodes(operand, *codes);
  Repair repair;
  repair.change(head,
                {.operands = {{pair.plan(Side::Quantized).step(head).meaning.weights->input, operand}}});
  return repair;
}

Repair withReferenceBias(const PreparedPair& pair, const Layer& layer, const WeightPair& weights) {
  const auto& [reference, quantized] = weights.linear;
  Repair repair;
  if (!reference.biasKnown || !quantized.biasKnown || reference.bias == quantized.bias) return repair;
  const Step& head = *pair.anatomy(Side::Quantized).headOf(pair.groupOf(layer, Side::Quantized));
  if (!head.meaning.channelAxis) return repair;
  repair.change(
      quantized.lastStep,
      {.shift = toFloat(binary(BinaryOp::Sub, Tensor::list(reference.bias), Tensor::list(quantized.bias))),
       .shiftAxis = *head.meaning.channelAxis});
  return repair;
}

Repair withReferenceWeightsAndBias(const PreparedPair& pair, const Layer& layer, const WeightPair& weights) {
  // Where both models keep their batch norms, the reference's goes into the weights here.
  const bool sameFactors =
      weights.folded || weights.linear.reference.factor == weights.linear.quantized.factor;
  const Tensor& values = weights.values.reference;
  Repair repair = withWeights(pair, layer, weights,
                              sameFactors ? values : scaleChannels(values, foldingFactors(weights.linear)));
  repair.add(withReferenceBias(pair, layer, weights));
  return repair;
}

}  // namespace ql
