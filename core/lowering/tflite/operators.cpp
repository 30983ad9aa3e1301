#include "core/lowering/tflite/operators.h"

#include <cmath>
#include <limits>

#include "core/kernels/rounding/quantize.h"

namespace ql::tflite {
namespace {

constexpr const char* kSpelling = "TFLite tensor";
constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::string fusedActivation(NodeLowering& n) { return n.text("fused_activation_function", "NONE"); }

const Quantization& quantizationOf(const NodeLowering& n, SlotId slot) {
  const Value& value = valueOf(n, slot);
  require(static_cast<bool>(value.quantization), "tensor '{}' has no scale", value.name);
  return *value.quantization;
}

void emitActivated(NodeLowering& n, const RealSteps& real, const Slots& in, const Slots& out) {
  if (fusedActivation(n) == "NONE") return real(n, in, out);
  const SlotId raw = n.temporary();
  real(n, in, {raw});
  emitBounded(n, boundsOf(fusedActivation(n)), raw, out[0]);
}

/// Kernels add a bias to their sums as it is, so its real scale is the input's times the weights'.
/// The step shows the scale that the file states, and computes with that one.
SlotId emitDequantizedBias(NodeLowering& n, SlotId bias, SlotId x, SlotId weights) {
  const DType type = valueOf(n, bias).type.value();
  require(type == DType::Int32 || type == DType::Int64, "an integer operator cannot have a bias of type {}",
          nameOf(type));
  const Quantization used{
      .grid = Grid::of(type),
      .scale = binary(BinaryOp::Mul, quantizationOf(n, weights).scale, quantizationOf(n, x).scale)};
  const Rounding stated = constantRounding(n, valueOf(n, bias).quantization.copy().value_or(used), kSpelling);
  return n.emit(
      {.op = "DequantizeLinear", .role = Role::Dequantize, .grid = stated.grid, .spelling = kSpelling},
      {bias, stated.scale, stated.zeroPoint}, kNone,
      [used](const Tensors& in) { return dequantize(in[0], used); });
}

void lowerOnReals(NodeLowering& n, const Computation& op, Slots in, const Slots& out) {
  const Value& data = valueOf(n, in[op.dataInput]);
  const DType type = data.type.value();
  if (op.hasWeights ? !isFloat(type)
                    : !op.picksCodes && op.exact && isInteger(type) && infoOf(type).bits <= 16)
    refuse("tensor '{}' is of type {}, but has no scale", data.name, nameOf(type));
  for (std::size_t index = 0; index < in.size(); ++index) {
    if (!isQuantized(n, in[index])) continue;
    if (!op.hasWeights || index != 1) refuse("quantized and unquantized inputs are mixed");
    in[index] = emitDynamicRangeWeights(n, in[index]);
  }
  emitActivated(n, op.real, in, out);
}

void emitCanonical(NodeLowering& n, const Computation& op, const Slots& in, const Slots& out) {
  Slots realIn = in;
  for (std::size_t index = 0; index < in.size(); ++index) {
    if (op.hasBias && index + 1 == in.size() && in[index] != kNone) {
      realIn[index] = emitDequantizedBias(n, in[index], in[op.dataInput], in[1]);
    } else if (isQuantized(n, in[index])) {
      realIn[index] = emitDequantized(n, in[index]);
    } else if (in[index] != kNone && isFloat(valueOf(n, in[index]).type.value())) {
      refuse("quantized and unquantized inputs are mixed");
    }
  }
  Slots realOut = out;
  for (SlotId& slot : realOut) {
    if (isQuantized(n, slot)) slot = n.temporary();
  }
  emitActivated(n, op.real, realIn, realOut);
  for (std::size_t index = 0; index < out.size(); ++index) {
    if (realOut[index] != out[index]) emitQuantized(n, realOut[index], out[index]);
  }
}

void emitPickedCodes(NodeLowering& n, const Computation& op, const Slots& in, const Slots& out) {
  if (fusedActivation(n) == "NONE") return op.real(n, in, out);
  const SlotId raw = n.temporary();
  op.real(n, in, {raw});
  const fixed::Coding range = outputCoding(n, op.dataInput);
  const auto bound = [&](std::int32_t code) { return n.constant(Tensor::filled(range.type, {}, code)); };
  emitClamp(n, raw, bound(range.lowest), bound(range.highest), out[0]);
}

}  // namespace

void Computation::operator()(NodeLowering& n) const {
  const std::size_t total = inputs == kAny ? std::max<std::size_t>(n.node().inputs.size(), 1) : inputs;
  const Slots in = n.inputs(hasBias ? total - 1 : total, total);
  Slots out{n.output()};
  while (out.size() < n.node().outputs.size()) out.push_back(n.output(out.size()));
  if (!isQuantized(n, in[dataInput])) return lowerOnReals(n, *this, in, out);
  if (!exact && !picksCodes)
    refuse("type {} is not supported", nameOf(valueOf(n, in[dataInput]).type.value()));
  n.only(Form::Canonical, [&] { emitCanonical(n, *this, in, out); });
  n.only(Form::Written, [&] { exact ? exact(n) : emitPickedCodes(n, *this, in, out); });
}

const Value& valueOf(const NodeLowering& n, SlotId slot) {
  require(n.plan().isValue(slot), "the operator lacks a tensor that it needs");
  const Value& value = n.plan().value(slot);
  if (!value.unusable.empty()) refuse("tensor '{}': {}", value.name, value.unusable);
  return value;
}

bool isQuantized(const NodeLowering& n, SlotId slot) {
  if (!n.plan().isValue(slot)) return false;
  const Value& value = valueOf(n, slot);
  return value.quantization && value.quantization->grid.bits() <= 16;
}

fixed::Coding codingOf(const NodeLowering& n, SlotId slot) {
  const Quantization& q = quantizationOf(n, slot);
  const DType type = q.grid.codeType;
  if (type != DType::Int8 && type != DType::UInt8 && type != DType::Int16 && type != DType::Int4)
    refuse("type {} is not supported", nameOf(type));
  return inContext(tr("tensor '{}'", valueOf(n, slot).name), [&] {
    if (!q.perTensor()) refuse("only weights may have more than one scale");
    return fixed::Coding::of(type, static_cast<float>(q.scale.item()),
                             static_cast<std::int32_t>(q.zeroPointAt(0)));
  });
}

fixed::Coding outputCoding(NodeLowering& n, std::size_t like) {
  const fixed::Coding coding = codingOf(n, n.output());
  const DType input = codingOf(n, n.input(like)).type;
  if (input != coding.type || input == DType::Int4)
    refuse("an input of type {} with an output of type {} is not supported", nameOf(input),
           nameOf(coding.type));
  const Bounds bounds = boundsOf(fusedActivation(n));
  return coding.clampedTo(bounds.lowest, bounds.highest);
}

void requireOutputCoding(NodeLowering& n, float scale, std::int32_t zero) {
  const fixed::Coding given = codingOf(n, n.output());
  require(std::abs(given.scale / scale - 1) <= 1e-3 && given.zero == zero,
          "the output must have scale {} and zero point {}, but has {} and {}", scale, zero, given.scale,
          given.zero);
}

DType outputType(NodeLowering& n, std::size_t index) { return valueOf(n, n.output(index)).type.value(); }

SlotId emitDequantized(NodeLowering& n, SlotId codes, SlotId out) {
  return emitDequantize(n, constantRounding(n, quantizationOf(n, codes), kSpelling), codes, out);
}

void emitQuantized(NodeLowering& n, SlotId x, SlotId out) {
  emitQuantize(n, constantRounding(n, quantizationOf(n, out), kSpelling), x, out);
}

void emitExact(NodeLowering& n, Slots operands, Function function, std::string kernelName) {
  n.emit({.op = n.node().op}, std::move(operands), n.output(), std::move(function), std::move(kernelName));
}

Bounds boundsOf(const std::string& activation) {
  static const std::map<std::string, Bounds> all{{"NONE", {-kInfinity, kInfinity}},
                                                 {"RELU", {0, kInfinity}},
                                                 {"RELU6", {0, 6}},
                                                 {"RELU_N1_TO_1", {-1, 1}},
                                                 {"RELU_0_TO_1", {0, 1}}};
  if (!all.contains(activation)) refuse("the fused activation {} is not supported", activation);
  return all.at(activation);
}

void emitBounded(NodeLowering& n, const Bounds& bounds, SlotId x, SlotId out) {
  const auto bound = [&](float value) {
    return std::isfinite(value) ? n.constant(Tensor::scalar(value)) : kNone;
  };
  emitClamp(n, x, bound(bounds.lowest), bound(bounds.highest), out);
}

Window windowOf(NodeLowering& n) {
  const std::string& padding = n.attribute<std::string>("padding");
  if (padding != "SAME" && padding != "VALID") refuse("padding {} is not supported", padding);
  return {.strides = {n.integer("stride_h", 0), n.integer("stride_w", 0)},
          .dilations = {n.integer("dilation_h_factor", 1), n.integer("dilation_w_factor", 1)},
          .padding = padding == "SAME" ? Padding::SameUpper : Padding::Explicit};
}

SlotId emitDynamicRangeWeights(NodeLowering& n, SlotId codes) {
  Quantization symmetric = quantizationOf(n, codes);
  // No kernel is known for these, so it is open whether their zero points count.
  const Grid& grid = symmetric.grid;
  if (isFloat(grid.codeType) || grid.codeType == DType::UInt4 || (grid.blockSize > 0 && symmetric.zeroPoint))
    refuse("weights of this kind are supported only through DEQUANTIZE");
  symmetric.zeroPoint = {};
  if (symmetric.grid.codeType == DType::UInt8) {
    // The first dynamic-range models stored signed weights under the type uint8.
    symmetric.grid = {
        .tie = symmetric.grid.tie, .axis = symmetric.grid.axis, .blockSize = symmetric.grid.blockSize};
    codes = n.constant(cast(n.plan().constant(codes), DType::Int8));
  }
  return emitDequantize(n, constantRounding(n, symmetric, kSpelling), codes, kNone);
}

SlotId emitDynamicRounding(NodeLowering& n, const DynamicRange& range, SlotId x) {
  const Rounding rounding{.grid = range.grid(),
                          .scale = n.temporary(),
                          .zeroPoint = n.temporary(),
                          .spelling = "TFLite dynamic range",
                          .insideOperator = true};
  const SlotId rounded = n.temporary();
  n.only(Form::Written, [&] {
    n.emit({.op = "FakeQuantize"}, {x}, rounded, [range](const Tensors& in) { return range.rounded(in[0]); });
  });
  n.only(Form::Canonical, [&] {
    n.emitMany({.op = "DynamicQuantizeLinear", .role = Role::Describe}, {x},
               {rounding.scale, rounding.zeroPoint}, [range](const Tensors& in) {
                 const Quantization chosen = range.quantizationOf(in[0]);
                 return Tensors{chosen.scale, chosen.zeroPoint};
               });
    emitFakeQuantize(n, rounding, x, rounded);
  });
  return rounded;
}

}  // namespace ql::tflite
