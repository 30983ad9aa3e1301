#include "core/kernels/moving/rearrange.h"
#include "core/lowering/tensorflow/operators.h"

/// Operators that tell of a tensor's shape, or make a tensor from one.
namespace ql::tf {
namespace {

Lowering description(const char* op, Tensor (*describe)(const Tensor&)) {
  return [=](NodeLowering& n, SlotId out) {
    n.emit({.op = op, .role = Role::Describe}, {n.input()}, out,
           [describe, type = typeIn(n, "out_type", DType::Int32)](const Tensors& in) {
             return cast(describe(in[0]), type);
           });
  };
}

Lowering filledLike(double value) {
  return [value](NodeLowering& n, SlotId out) {
    n.emit({.op = "ConstantOfShape", .role = Role::Describe}, {n.input()}, out,
           [value](const Tensors& in) { return Tensor::filled(in[0].type(), in[0].shape(), value); });
  };
}

void fill(NodeLowering& n, SlotId out) {
  n.emit({.op = "ConstantOfShape"}, n.inputs(2, 2), out,
         [](const Tensors& in) { return broadcastTo(in[1].reshaped({}), in[0].toInts()); });
}

void range(NodeLowering& n, SlotId out) {
  n.emit({.op = "Range"}, n.inputs(3, 3), out,
         [](const Tensors& in) { return countFrom(in[0], in[1], in[2]); });
}

}  // namespace

OperatorTable shapeOperators() {
  return {
      {"Fill", fill},
      {"OnesLike", filledLike(1)},
      {"Range", range},
      {"Rank", description("Rank", [](const Tensor& x) { return Tensor::scalar(x.rank()); })},
      {"Shape", description("Shape", [](const Tensor& x) { return Tensor::list(x.shape()); })},
      {"Size", description("Size", [](const Tensor& x) { return Tensor::scalar(x.size()); })},
      {"ZerosLike", filledLike(0)},
  };
}

}  // namespace ql::tf
