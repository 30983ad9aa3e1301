#include "core/lowering/onnx/common.h"

#include <algorithm>
#include <numeric>

#include "core/graph/onnx_types.h"

namespace ql::onnx_ops {

void compute(NodeLowering& n, Slots operands, Function function) {
  n.emit({.op = n.node().op}, std::move(operands), n.output(), std::move(function));
}

void describe(NodeLowering& n, Slots operands, Function function) {
  n.emit({.op = n.node().op, .role = Role::Describe}, std::move(operands), n.output(), std::move(function));
}

Slots variadicInputs(NodeLowering& n) {
  const std::size_t count = std::max<std::size_t>(n.node().inputs.size(), 1);
  return n.inputs(count, count);
}

Slots allOutputs(NodeLowering& n, std::size_t most) {
  Slots outputs = slotsOf(n.node().outputs);
  outputs.resize(most, kNone);
  return outputs;
}

bool wantsOutput(const NodeLowering& n, std::size_t index) {
  return index < n.node().outputs.size() && n.node().outputs[index] != kNone;
}

SlotId listAttribute(NodeLowering& n, const std::string& name) {
  return n.has(name) ? n.constant(Tensor::list(n.integers(name))) : kNone;
}

SlotId floatConstant(NodeLowering& n, double value) {
  return n.constant(Tensor::scalar(static_cast<float>(value)));
}

std::optional<DType> typeAttribute(NodeLowering& n, const std::string& name) {
  const std::int64_t code = n.integer(name, 0);
  if (code != 0 && !typeOfOnnxCode(code)) refuse("element type {} is not supported", code);
  return typeOfOnnxCode(code);
}

std::size_t choiceIndex(NodeLowering& n, const std::string& name,
                        std::initializer_list<const char*> choices) {
  const std::string given = n.text(name, *choices.begin());
  const auto* found = std::find(choices.begin(), choices.end(), given);
  if (found == choices.end()) refuse("'{}' is not supported for attribute '{}'", given, name);
  return found - choices.begin();
}

std::optional<DType> knownType(const Plan& plan, SlotId slot) {
  while (slot != kNone) {
    const StepId producer = plan.producerOf(slot, Form::Canonical);
    if (producer == kNone && plan.isConstant(slot)) return plan.constant(slot).type();
    const std::optional<DType> declared = plan.isValue(slot) ? plan.value(slot).type : std::nullopt;
    if (producer == kNone) return declared;
    const Step& step = plan.step(producer);
    const Meaning& meaning = step.meaning;
    const bool isCast = meaning.role == Role::Move && meaning.op == "Cast";
    if (meaning.role == Role::Quantize || isCast) return meaning.grid.codeType;
    if (declared) return declared;
    const bool keepsType = meaning.role == Role::Move || meaning.role == Role::Clamp ||
                           meaning.op == "MaxPool" || meaning.op == "Concat" || meaning.op == "Gather" ||
                           meaning.op == "Slice";
    slot = keepsType && !step.inputs.empty() ? step.inputs[0] : kNone;
  }
  return std::nullopt;
}

Window windowOf(NodeLowering& n) {
  Window window{.size = n.integers("kernel_shape"),
                .strides = n.integers("strides"),
                .dilations = n.integers("dilations"),
                .ceilMode = n.flag("ceil_mode")};
  const Ints pads = n.integers("pads");
  require(pads.size() % 2 == 0, "attribute 'pads' needs two values for each axis");
  enum class AutoPad : std::uint8_t { NotSet, Empty, Valid, SameUpper, SameLower };
  const auto mode = choice<AutoPad>(n, "auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode == AutoPad::SameUpper) window.padding = Padding::SameUpper;
  if (mode == AutoPad::SameLower) window.padding = Padding::SameLower;
  if (mode == AutoPad::NotSet || mode == AutoPad::Empty) {
    window.before.assign(pads.begin(), pads.begin() + std::ssize(pads) / 2);
    window.after.assign(pads.begin() + std::ssize(pads) / 2, pads.end());
  }
  return window;
}

ConvolutionOptions convolutionOptionsOf(NodeLowering& n) {
  const std::int64_t groups = n.integer("group", 1);
  require(groups > 0, "attribute '{}' must be positive", "group");
  return {.window = windowOf(n), .groups = groups};
}

Tensor widened(const Tensor& x) { return x && isNarrowFloat(x.type()) ? toFloat(x) : x; }

Tensor scaleAndShift(const Tensor& x, const Tensor& scale, const Tensor& bias) {
  const DType held = infoOf(x.type()).storage;
  const Tensor scaled = scale ? binary(BinaryOp::Mul, x, cast(scale, held)) : x;
  return bias ? binary(BinaryOp::Add, scaled, cast(bias, held)) : scaled;
}

void requireRank(const Tensor& x, int rank) {
  if (x.rank() != rank)
    fail("a tensor of rank {} is expected, but this has shape {}", rank, formatShape(x.shape()));
}

std::int64_t wholeNumber(const Tensor& x) {
  require(x.size() == 1, "one value is expected, but there are {}", x.size());
  return x.toInts()[0];
}

Tensor countingUp(std::int64_t count) {
  Tensor numbers(DType::Int64, {count});
  const auto values = numbers.mutableValues<std::int64_t>();
  std::iota(values.begin(), values.end(), std::int64_t{0});
  return numbers;
}

Tensor diagonalNumbers(const Tensor& x) {
  return binary(BinaryOp::Sub, countingUp(x.dim(-1)), unsqueeze(countingUp(x.dim(-2)), {1}));
}

}  // namespace ql::onnx_ops
