#include <cmath>

#include "core/kernels/movement.h"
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
  n.emit({.op = "Range"}, n.inputs(3, 3), out, [](const Tensors& in) {
    const double start = in[0].item();
    const double step = in[2].item();
    const double count = std::ceil((in[1].item() - start) / step);
    require(count >= 0 && count <= INT32_MAX, "a range cannot go from {} to {} in steps of {}", start,
            in[1].item(), step);
    Tensor result(DType::Float64, {static_cast<std::int64_t>(count)});
    const auto values = result.mutableValues<double>();
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = start + static_cast<double>(index) * step;
    return cast(result, in[0].type());
  });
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
