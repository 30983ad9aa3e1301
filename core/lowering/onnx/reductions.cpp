#include <cmath>

#include "core/lowering/onnx/common.h"

namespace ql::onnx_ops {
namespace {

/// An attribute in older opsets and an input in newer ones. kNone means all axes.
SlotId axesOf(NodeLowering& n) {
  const bool emptyIsNone = n.flag("noop_with_empty_axes");
  const SlotId axes = n.has("axes") ? listAttribute(n, "axes") : n.optionalInput(1);
  if (emptyIsNone) return axes == kNone ? n.constant(Tensor::list(Ints{})) : axes;
  if (axes == kNone) return kNone;
  if (n.plan().isConstant(axes)) return n.plan().constant(axes).size() == 0 ? kNone : axes;
  return n.emit({.op = "Shape", .role = Role::Describe}, {n.input(), axes}, kNone, [](const Tensors& in) {
    return in[1].size() > 0 ? in[1] : Tensor::list(axesFrom(0, in[0].rank()));
  });
}

template <ReduceOp Op>
void lowerReduce(NodeLowering& n) {
  emitReduce(n, Op, n.input(), axesOf(n), n.flag("keepdims", true), n.output());
}

using Reduction = Tensor (*)(const Tensor& x, const Ints& axes);

Tensor sumOf(const Tensor& x, const Ints& axes) { return reduce(ReduceOp::Sum, x, axes, true); }
Tensor l1Norm(const Tensor& x, const Ints& axes) { return sumOf(unary(UnaryOp::Abs, x), axes); }
Tensor sumOfSquares(const Tensor& x, const Ints& axes) { return sumOf(binary(BinaryOp::Mul, x, x), axes); }
Tensor l2Norm(const Tensor& x, const Ints& axes) { return unary(UnaryOp::Sqrt, sumOfSquares(x, axes)); }
Tensor logOfSum(const Tensor& x, const Ints& axes) { return unary(UnaryOp::Log, sumOf(x, axes)); }

Tensor logSumExp(const Tensor& given, const Ints& axes) {
  const Tensor x = cast(given, DType::Float64);
  const Tensor shift = mapElements(reduce(ReduceOp::Max, x, axes, true),
                                   [](auto largest) { return std::isfinite(largest) ? largest : 0; });
  return binary(BinaryOp::Add, logOfSum(unary(UnaryOp::Exp, binary(BinaryOp::Sub, x, shift)), axes), shift);
}

template <Reduction F>
void lowerCompound(NodeLowering& n) {
  compute(n, {n.input(), axesOf(n)}, [keepDims = n.flag("keepdims", true)](const Tensors& in) {
    const Ints axes = in[1] ? in[1].toInts() : axesFrom(0, in[0].rank());
    const Tensor kept = cast(F(widened(in[0]), axes), in[0].type());
    return keepDims || axes.empty() ? kept : squeeze(kept, axes);
  });
}

template <ReduceOp Op>
void lowerArgExtreme(NodeLowering& n) {
  compute(
      n, {n.input()},
      [axis = n.integer("axis", 0), keepDims = n.flag("keepdims", true), last = n.flag("select_last_index")](
          const Tensors& in) { return argExtreme(Op, in[0], axis, keepDims, last); });
}

}  // namespace

Operators reductionOperators() {
  using enum ReduceOp;
  return {
      {"ReduceSum", 1, lowerReduce<Sum>},           {"ReduceMean", 1, lowerReduce<Mean>},
      {"ReduceProd", 1, lowerReduce<Product>},      {"ReduceMin", 1, lowerReduce<Min>},
      {"ReduceMax", 1, lowerReduce<Max>},           {"ReduceL1", 1, lowerCompound<l1Norm>},
      {"ReduceL2", 1, lowerCompound<l2Norm>},       {"ReduceSumSquare", 1, lowerCompound<sumOfSquares>},
      {"ReduceLogSum", 1, lowerCompound<logOfSum>}, {"ReduceLogSumExp", 1, lowerCompound<logSumExp>},
      {"ArgMax", 1, lowerArgExtreme<Max>},          {"ArgMin", 1, lowerArgExtreme<Min>},
  };
}

}  // namespace ql::onnx_ops
