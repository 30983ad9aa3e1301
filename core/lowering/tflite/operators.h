#pragma once

#include <map>

#include "core/kernels/fixed_point/fixed_point.h"
#include "core/kernels/rounding/dynamic_range.h"
#include "core/lowering/canonical_steps.h"

/// What the lowerings of TensorFlow Lite's operators share.
namespace ql::tflite {

using Lowering = std::function<void(NodeLowering&)>;
using OperatorTable = std::map<std::string, Lowering>;

OperatorTable weightedOperators();
OperatorTable elementwiseOperators();
OperatorTable reducingOperators();
OperatorTable movingOperators();
OperatorTable pickingOperators();
OperatorTable describingOperators();
OperatorTable controlFlowOperators();
OperatorTable variableOperators();
void sequenceLstm(NodeLowering& n);
void detectionPostProcess(NodeLowering& n);

// AI Edge Quantizer stores weights under a Hadamard rotation, and rotates the data to match.
void hadamardRotation(NodeLowering& n);
/// Lowers a FULLY_CONNECTED that is such a rotation. False for any other.
bool lowerIfRotation(NodeLowering& n);
/// The size of the rotation that the slot's values come from, or 0.
std::int64_t rotationBehind(const Plan& plan, SlotId slot);

/// Emits an operator's steps on real values, without its fused activation.
using RealSteps = std::function<void(NodeLowering&, const Slots& in, const Slots& out)>;

/// An operator that may be float or integer. A float one is `real` and its fused activation. An
/// integer one is `exact` as written, and in canonical form `real` between its tensors' quantizers.
struct Computation {
  static constexpr int kAny = -1;

  int inputs = 1;
  RealSteps real;
  /// Emits the integer kernel. Without one, quantized inputs are unsupported.
  Lowering exact;
  /// In place of `exact`: `real` only picks among its input's values, so it can run on the codes.
  bool picksCodes = false;
  int dataInput = 0;  ///< The input whose type tells float from integer.
  /// The last input, which may be absent; the weights are input 1. Only an operator with weights can mix
  /// types.
  bool hasBias = false;
  bool hasWeights = false;

  void operator()(NodeLowering& n) const;
};

const Value& valueOf(const NodeLowering& n, SlotId slot);
/// Has a scale and at most 16 bits. Wider integers are indices, sizes or biases.
bool isQuantized(const NodeLowering& n, SlotId slot);
/// Of a tensor with one scale. Throws for any other.
fixed::Coding codingOf(const NodeLowering& n, SlotId slot);
/// Of the first output, narrowed by the fused activation. Its type must be that of input `like`.
fixed::Coding outputCoding(NodeLowering& n, std::size_t like = 0);
/// Throws unless the output has the parameters that the kernel assumes.
void requireOutputCoding(NodeLowering& n, float scale, std::int32_t zero);
DType outputType(NodeLowering& n, std::size_t index = 0);

SlotId emitDequantized(NodeLowering& n, SlotId codes, SlotId out = kNone);
void emitQuantized(NodeLowering& n, SlotId x, SlotId out);
/// The integer kernel that gives the node's first output.
void emitExact(NodeLowering& n, Slots operands, Function function, std::string kernelName);

struct Bounds {
  float lowest;
  float highest;
};
/// Of "NONE", "RELU", "RELU6", "RELU_N1_TO_1" and "RELU_0_TO_1". They may be infinite.
Bounds boundsOf(const std::string& activation);
void emitBounded(NodeLowering& n, const Bounds& bounds, SlotId x, SlotId out);

/// The one element of an axis or a count.
inline std::int64_t wholeNumber(const Tensor& x) {
  return static_cast<std::int64_t>(cast(x, DType::Int32).item());
}

/// The padding, strides and dilations among the node's options.
Window windowOf(NodeLowering& n);

/// Dequantizes the weights of a dynamic-range operator, which takes them to be symmetric.
SlotId emitDynamicRangeWeights(NodeLowering& n, SlotId codes);
/// What such an operator does to its float input.
SlotId emitDynamicRounding(NodeLowering& n, const DynamicRange& range, SlotId x);

}  // namespace ql::tflite
