#include "core/lowering/canonical_steps.h"

#include <algorithm>
#include <array>

#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

Tensor scaled(Tensor x, double factor) {
  return factor == 1 ? std::move(x) : mapElements(x, [factor](auto value) { return value * factor; });
}

/// Absent unless `slot` was dequantized with a scale that the file holds.
Tensor storedScaleOf(const Plan& plan, SlotId slot) {
  const StepId id = slot == kNone ? kNone : plan.producerOf(slot, Form::Canonical);
  if (id == kNone) return {};
  const Step& step = plan.step(id);
  if (step.meaning.role != Role::Dequantize && step.meaning.role != Role::FakeQuantize) return {};
  const SlotId scale = step.inputs.size() > 1 ? step.inputs[1] : kNone;
  return plan.isStored(scale) && isFloat(plan.constant(scale).type()) ? toFloat(plan.constant(scale))
                                                                      : Tensor();
}

ExpectedScales scalesOf(const Plan& plan, SlotId x, SlotId weights) {
  const ExpectedScales scales{storedScaleOf(plan, x), storedScaleOf(plan, weights)};
  return scales.input && scales.input.size() == 1 && scales.weights ? scales : ExpectedScales();
}

}  // namespace

SlotId emitConvolution(NodeLowering& n, const ConvolutionOptions& options, SlotId x, SlotId weights,
                       SlotId bias, SlotId out) {
  const Meaning meaning{.op = "Conv",
                        .weights = WeightUse{.layout = options.weightLayout, .biasInput = 2},
                        .channelAxis = channelAxisOf(options.layout)};
  return n.emit(
      meaning, {x, weights, bias}, out,
      [convolve = Convolution(options, scalesOf(n.plan(), x, weights))](const Tensors& in) {
        return convolve(in[0], in[1], in[2]);
      },
      tr("float convolution"));
}

SlotId emitMatMul(NodeLowering& n, const MatMulOptions& options, SlotId left, SlotId right, SlotId bias,
                  SlotId out) {
  const WeightUse weights{.layout = options.transposeRight ? WeightLayout::OI : WeightLayout::IO,
                          .biasInput = 2,
                          .rotation = options.rotation};
  const auto multiply = [options](const Tensors& in) {
    Tensor product =
        scaled(matmul(in[0], in[1], options.transposeLeft, options.transposeRight), options.alpha);
    return in[2] ? binary(BinaryOp::Add, product, scaled(in[2], options.beta)) : std::move(product);
  };
  return n.emit({.op = "MatMul", .weights = weights, .channelAxis = -1}, {left, right, bias}, out, multiply,
                tr("float matrix product (oneDNN)"));
}

SlotId emitBinary(NodeLowering& n, BinaryOp op, SlotId first, SlotId second, SlotId out) {
  constexpr std::array kNames{"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max"};
  return n.emit({.op = kNames.at(static_cast<int>(op))}, {first, second}, out,
                [op](const Tensors& in) { return binary(op, in[0], in[1]); });
}

SlotId emitUnary(NodeLowering& n, UnaryOp op, SlotId x, SlotId out) {
  constexpr std::array kNames{"Abs",        "Neg",     "Floor",    "Ceil",      "Round", "Sqrt", "Rsqrt",
                              "Reciprocal", "Square",  "Exp",      "Log",       "Sin",   "Cos",  "Tanh",
                              "Erf",        "Sigmoid", "Softplus", "HardSwish", "Gelu",  "Gelu"};
  static_assert(kNames.size() == static_cast<int>(UnaryOp::GeluTanh) + 1);
  return n.emit({.op = kNames.at(static_cast<int>(op))}, {x}, out,
                [op](const Tensors& in) { return unary(op, in[0]); });
}

SlotId emitClamp(NodeLowering& n, SlotId x, SlotId lowest, SlotId highest, SlotId out) {
  return n.emit({.op = "Clip", .role = Role::Clamp}, {x, lowest, highest}, out,
                [](const Tensors& in) { return clamp(in[0], in[1], in[2]); });
}

SlotId emitBatchNorm(NodeLowering& n, const Slots& operands, double epsilon, Layout layout, SlotId out) {
  const int axis = channelAxisOf(layout);
  return n.emit({.op = "BatchNormalization", .channelAxis = axis, .epsilon = epsilon}, operands, out,
                [epsilon, axis](const Tensors& in) { return batchNorm(in, epsilon, axis); });
}

SlotId emitPool(NodeLowering& n, PoolOp op, const Window& window, Layout layout, SlotId x, SlotId out) {
  return n.emit({.op = op == PoolOp::Max ? "MaxPool" : "AveragePool", .channelAxis = channelAxisOf(layout)},
                {x}, out, [=](const Tensors& in) { return pool(op, in[0], window, layout); });
}

SlotId emitReduce(NodeLowering& n, ReduceOp op, SlotId x, SlotId axes, bool keepDims, SlotId out) {
  constexpr std::array kNames{"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"};
  return n.emit({.op = kNames.at(static_cast<int>(op))}, {x, axes}, out, [=](const Tensors& in) {
    return reduce(op, in[0], in[1] ? in[1].toInts() : axesFrom(0, in[0].rank()), keepDims);
  });
}

SlotId emitSoftmax(NodeLowering& n, SlotId x, std::int64_t axis, SlotId out) {
  return n.emit({.op = "Softmax"}, {x}, out, [axis](const Tensors& in) { return softmax(in[0], axis); });
}

SlotId emitConcat(NodeLowering& n, const Slots& parts, std::int64_t axis, SlotId out) {
  return n.emit({.op = "Concat", .channelAxis = static_cast<int>(axis)}, parts, out,
                [axis](const Tensors& in) { return concat(in, axis); });
}

SlotId emitGather(NodeLowering& n, SlotId table, SlotId indices, std::int64_t axis, int batchDims,
                  SlotId out) {
  return n.emit({.op = "Gather", .weights = WeightUse{.layout = WeightLayout::OI, .input = 0}},
                {table, indices}, out,
                [=](const Tensors& in) { return gather(in[0], in[1], axis, batchDims); });
}

SlotId emitMove(NodeLowering& n, const char* op, Slots operands, SlotId out, Function function) {
  return n.emit({.op = op, .role = Role::Move}, std::move(operands), out, std::move(function));
}

SlotId emitIdentity(NodeLowering& n, SlotId x, SlotId out) {
  return emitMove(n, "Identity", {x}, out, [](const Tensors& in) { return in[0]; });
}

SlotId emitTranspose(NodeLowering& n, SlotId x, SlotId order, SlotId out) {
  return emitMove(n, "Transpose", {x, order}, out, [](const Tensors& in) {
    Ints axes = in[1] ? in[1].toInts() : axesFrom(0, in[0].rank());
    if (!in[1]) std::ranges::reverse(axes);
    for (std::int64_t& axis : axes) axis = resolveAxis(axis, in[0].rank());
    return transpose(in[0], axes);
  });
}

SlotId emitCast(NodeLowering& n, SlotId x, DType type, SlotId out) {
  return n.emit({.op = "Cast", .role = Role::Move, .grid = Grid::of(type)}, {x}, out,
                [type](const Tensors& in) { return cast(in[0], type); });
}

Rounding constantRounding(NodeLowering& n, const Quantization& quantization, std::string spelling) {
  return {.grid = quantization.grid,
          .scale = n.constant(quantization.scale),
          .zeroPoint = n.constant(quantization.zeroPoint),
          .spelling = std::move(spelling)};
}

SlotId emitRounding(NodeLowering& n, Role role, const Rounding& rounding, SlotId x, SlotId out,
                    RoundingKernel kernel) {
  const char* op = role == Role::Quantize ? "QuantizeLinear" : "FakeQuantize";
  const Meaning meaning{.op = role == Role::Dequantize ? "DequantizeLinear" : op,
                        .role = role,
                        .grid = rounding.grid,
                        .spelling = rounding.spelling,
                        .insideOperator = rounding.insideOperator};
  return n.emit(meaning, {x, rounding.scale, rounding.zeroPoint}, out,
                [grid = rounding.grid, kernel = std::move(kernel)](const Tensors& in) {
                  return kernel(in[0], {grid, in[1], in[2]});
                });
}

SlotId emitQuantize(NodeLowering& n, const Rounding& rounding, SlotId x, SlotId out) {
  return emitRounding(n, Role::Quantize, rounding, x, out, quantize);
}

SlotId emitDequantize(NodeLowering& n, const Rounding& rounding, SlotId codes, SlotId out,
                      std::optional<DType> type) {
  return emitRounding(
      n, Role::Dequantize, rounding, codes, out, [type](const Tensor& x, const Quantization& q) {
        const bool half = q.scale.type() == DType::Float16 || q.scale.type() == DType::BFloat16;
        return cast(dequantize(x, q), type.value_or(half ? q.scale.type() : DType::Float32));
      });
}

SlotId emitFakeQuantize(NodeLowering& n, const Rounding& rounding, SlotId x, SlotId out) {
  return emitRounding(n, Role::FakeQuantize, rounding, x, out, fakeQuantize);
}

}  // namespace ql
