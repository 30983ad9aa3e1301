#pragma once

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/arithmetic/unary.h"
#include "core/kernels/products/convolution.h"
#include "core/kernels/spatial/pool.h"
#include "core/lowering/node_lowering.h"

/// The steps that all formats share. Matching and diagnosis rely on the Meaning given here, so a
/// lowering uses these wherever one fits. Each returns its result: `out`, or a temporary for kNone.
namespace ql {

/// `bias` may be kNone.
SlotId emitConvolution(NodeLowering& n, const ConvolutionOptions& options, SlotId x, SlotId weights,
                       SlotId bias, SlotId out);

struct MatMulOptions {
  bool transposeLeft = false;
  bool transposeRight = false;
  double alpha = 1;
  double beta = 1;
  std::int64_t rotation = 0;  ///< See WeightUse.
};
/// alpha * left * right + beta * bias: MatMul, Gemm and fully connected layers alike.
SlotId emitMatMul(NodeLowering& n, const MatMulOptions& options, SlotId left, SlotId right, SlotId bias,
                  SlotId out);

SlotId emitBinary(NodeLowering& n, BinaryOp op, SlotId first, SlotId second, SlotId out);
SlotId emitUnary(NodeLowering& n, UnaryOp op, SlotId x, SlotId out);
/// Relu, Relu6 and Clip. Either bound may be kNone.
SlotId emitClamp(NodeLowering& n, SlotId x, SlotId lowest, SlotId highest, SlotId out);
/// `operands` are x, scale, bias, mean and variance.
SlotId emitBatchNorm(NodeLowering& n, const Slots& operands, double epsilon, Layout layout, SlotId out);
SlotId emitPool(NodeLowering& n, PoolOp op, const Window& window, Layout layout, SlotId x, SlotId out);
/// `axes` is a list of axes; kNone means all of them.
SlotId emitReduce(NodeLowering& n, ReduceOp op, SlotId x, SlotId axes, bool keepDims, SlotId out);
SlotId emitSoftmax(NodeLowering& n, SlotId x, std::int64_t axis, SlotId out);
SlotId emitConcat(NodeLowering& n, const Slots& parts, std::int64_t axis, SlotId out);
/// A constant table counts as the step's weights.
SlotId emitGather(NodeLowering& n, SlotId table, SlotId indices, std::int64_t axis, int batchDims,
                  SlotId out);

/// A step that keeps the values of `operands[0]`. `op` is "Reshape" for any change of shape alone, or "Pad".
SlotId emitMove(NodeLowering& n, const char* op, Slots operands, SlotId out, Function function);
SlotId emitIdentity(NodeLowering& n, SlotId x, SlotId out);
/// `order` is a list of axes; kNone reverses them.
SlotId emitTranspose(NodeLowering& n, SlotId x, SlotId order, SlotId out);
SlotId emitCast(NodeLowering& n, SlotId x, DType type, SlotId out);

/// One rounding. The scale and zero point may be computed; do that in a step of Role::Describe.
struct Rounding {
  Grid grid;
  SlotId scale = kNone;
  SlotId zeroPoint = kNone;
  std::string spelling;
  bool insideOperator = false;
};
/// The rounding of parameters that the file attaches to a tensor or a node.
Rounding constantRounding(NodeLowering& n, const Quantization& quantization, std::string spelling);

/// A step of one of the three quantizing roles, for a vendor whose arithmetic is not the usual one.
using RoundingKernel = std::function<Tensor(const Tensor&, const Quantization&)>;
SlotId emitRounding(NodeLowering& n, Role role, const Rounding& rounding, SlotId x, SlotId out,
                    RoundingKernel kernel);
SlotId emitQuantize(NodeLowering& n, const Rounding& rounding, SlotId x, SlotId out);
/// Gives the scale's type where that is a narrow float, unless `type` says otherwise; else float32.
SlotId emitDequantize(NodeLowering& n, const Rounding& rounding, SlotId codes, SlotId out,
                      std::optional<DType> type = {});
SlotId emitFakeQuantize(NodeLowering& n, const Rounding& rounding, SlotId x, SlotId out);

}  // namespace ql
