#pragma once

#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/movement.h"
#include "core/lowering/onnx/operators.h"

/// What the families of ONNX's operators share.
namespace ql::onnx_ops {

/// The whole node as one step under its own operator's name.
void compute(NodeLowering& n, Slots operands, Function function);
/// The same for a node that gives facts about a tensor.
void describe(NodeLowering& n, Slots operands, Function function);

/// All inputs of an operator that takes one or more.
Slots variadicInputs(NodeLowering& n);
/// One slot for each of the node's outputs; kNone for those left out.
Slots allOutputs(NodeLowering& n, std::size_t most);
bool wantsOutput(const NodeLowering& n, std::size_t index);

/// A list that older opsets give as an attribute, as a slot. kNone when it is left out.
SlotId listAttribute(NodeLowering& n, const std::string& name);
SlotId floatConstant(NodeLowering& n, double value);
/// An attribute that holds ONNX's number for a type. Zero and absence both give nothing.
std::optional<DType> typeAttribute(NodeLowering& n, const std::string& name);
/// The position of a text attribute among `choices`, as E. The first choice is the default.
std::size_t choiceIndex(NodeLowering& n, const std::string& name, std::initializer_list<const char*> choices);
template <class E>
E choice(NodeLowering& n, const std::string& name, std::initializer_list<const char*> choices) {
  return static_cast<E>(choiceIndex(n, name, choices));
}

/// The element type that a slot will have, where that is known before running.
std::optional<DType> knownType(const Plan& plan, SlotId slot);

/// Reads auto_pad, pads, strides, dilations, kernel_shape and ceil_mode.
Window windowOf(NodeLowering& n);
ConvolutionOptions convolutionOptionsOf(NodeLowering& n);

/// Float32 for a narrow float, so that the steps of a fused operator round only once.
Tensor widened(const Tensor& x);
/// `x * scale + bias` in x's type, under broadcasting. Either may be absent.
Tensor scaleAndShift(const Tensor& x, const Tensor& scale, const Tensor& bias);
void requireRank(const Tensor& x, int rank);
/// The only element, exactly; throws when there is not exactly one.
std::int64_t wholeNumber(const Tensor& x);
/// 0, 1, ... as int64.
Tensor countingUp(std::int64_t count);
/// Column minus row, for each element of x's last two axes.
Tensor diagonalNumbers(const Tensor& x);

/// Parts of float operators that their quantized and fused forms use too.
SlotId emitGlobalPool(NodeLowering& n, ReduceOp op, Layout layout, SlotId x, SlotId out);
SlotId emitAveragePool(NodeLowering& n, Layout layout, SlotId x, SlotId out);
SlotId emitLeakyRelu(NodeLowering& n, double alpha, SlotId x, SlotId out);
SlotId emitHardSigmoid(NodeLowering& n, double alpha, double beta, SlotId x, SlotId out);
SlotId emitWhere(NodeLowering& n, const Slots& operands, SlotId out);
/// Over the last axis; RMS normalization unless `centered`. `operands` are x, scale and bias.
SlotId emitLayerNorm(NodeLowering& n, const Slots& operands, double epsilon, bool centered, SlotId out);
/// Softmax as before opset 13: over all axes from `axis` on.
SlotId emitFlatSoftmax(NodeLowering& n, SlotId x, std::int64_t axis, SlotId out);

}  // namespace ql::onnx_ops
