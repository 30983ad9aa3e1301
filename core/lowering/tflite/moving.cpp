#include <algorithm>

#include "core/kernels/moving/rearrange.h"
#include "core/lowering/tflite/operators.h"

/// Operators that keep every value of their input. They are one step, on reals and on codes alike.
namespace ql::tflite {
namespace {

/// The analysis learns the scale of a graph's input or output from a quantizer that touches it.
void markGraphEnds(NodeLowering& n) {
  const SlotId x = n.input();
  const bool isInput = valueOf(n, x).producer == kNone && !valueOf(n, x).constant;
  n.only(Form::Canonical, [&] {
    if (isInput && isQuantized(n, x)) emitDequantized(n, x);
    if (isQuantized(n, n.output()) && std::ranges::count(n.graph().outputs, n.output()) > 0)
      emitDequantized(n, n.output());
  });
}

void emitKept(NodeLowering& n, const char* op, Slots operands, Function function) {
  emitMove(n, op, std::move(operands), n.output(), std::move(function));
  markGraphEnds(n);
}

void reshapeOperator(NodeLowering& n) {
  // The oldest files give the shape as an option, and there spell that of a scalar as [0].
  Ints option = n.integers("new_shape");
  if (option == Ints{0}) option.clear();
  emitKept(n, "Reshape", n.inputs(1, 2), [option](const Tensors& in) {
    return reshape(in[0], in[1] && in[1].rank() == 1 ? in[1].toInts() : option);
  });
}

void squeezeOperator(NodeLowering& n) {
  emitKept(n, "Reshape", {n.input()},
           [axes = n.integers("squeeze_dims")](const Tensors& in) { return squeeze(in[0], axes); });
}

void expandDims(NodeLowering& n) {
  emitKept(n, "Reshape", n.inputs(2, 2), [](const Tensors& in) { return unsqueeze(in[0], in[1].toInts()); });
}

void transposeOperator(NodeLowering& n) {
  emitTranspose(n, n.input(0), n.input(1), n.output());
  markGraphEnds(n);
}

void emitPad(NodeLowering& n, PadMode mode, SlotId value) {
  emitKept(n, "Pad", {n.input(0), n.input(1), value},
           [mode](const Tensors& in) { return padByPairs(in[0], in[1], mode, in[2]); });
}

/// The constant has a say in the scale, so the canonical form pads real values, where a trial can see it.
void padWithCode(NodeLowering& n, SlotId value) {
  const Function pad = [](const Tensors& in) { return padByPairs(in[0], in[1], PadMode::Constant, in[2]); };
  n.only(Form::Written, [&] { emitMove(n, "Pad", {n.input(0), n.input(1), value}, n.output(), pad); });
  n.only(Form::Canonical, [&] {
    const Slots real{emitDequantized(n, n.input(0)), n.input(1), emitDequantized(n, value)};
    emitQuantized(n, emitMove(n, "Pad", real, kNone, pad), n.output());
  });
  markGraphEnds(n);
}

void padOperator(NodeLowering& n) {
  SlotId value = n.optionalInput(2);
  if (value != kNone && isQuantized(n, value) && isQuantized(n, n.input(0)) && isQuantized(n, n.output()))
    return padWithCode(n, value);
  if (value == kNone && isQuantized(n, n.output()))
    value = n.constant(Tensor::scalar(codingOf(n, n.output()).zero));
  emitPad(n, PadMode::Constant, value);
}

void mirrorPad(NodeLowering& n) {
  const std::string mode = n.text("mode", "REFLECT");
  if (mode != "REFLECT" && mode != "SYMMETRIC") refuse("mode {} is not supported", mode);
  emitPad(n, mode == "REFLECT" ? PadMode::Reflect : PadMode::Symmetric, kNone);
}

void castOperator(NodeLowering& n) {
  n.ignore({"in_data_type", "out_data_type"});  // The tensors say the same.
  emitCast(n, n.input(), outputType(n), n.output());
  markGraphEnds(n);
}

}  // namespace

OperatorTable movingOperators() {
  return {
      {"CAST", castOperator},       {"EXPAND_DIMS", expandDims},      {"MIRROR_PAD", mirrorPad},
      {"PAD", padOperator},         {"PADV2", padOperator},           {"RESHAPE", reshapeOperator},
      {"SQUEEZE", squeezeOperator}, {"TRANSPOSE", transposeOperator},
  };
}

}  // namespace ql::tflite
