#include "core/kernels/arithmetic/normalization.h"
#include "core/kernels/moving/rearrange.h"
#include "core/lowering/tflite/operators.h"

/// Operators that tell of a tensor's shape, or make a tensor from one.
namespace ql::tflite {
namespace {

Lowering description(const char* op, Tensor (*describe)(const Tensor&)) {
  return [=](NodeLowering& n) {
    n.ignore({"out_type"});
    n.emit({.op = op, .role = Role::Describe}, {n.input()}, n.output(),
           [describe, type = outputType(n)](const Tensors& in) { return cast(describe(in[0]), type); });
  };
}

void fill(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emit({.op = "Expand"}, {in[1], in[0]}, out[0],
         [](const Tensors& t) { return broadcastTo(t[0].reshaped({}), t[1].toInts()); });
}

void rangeOperator(NodeLowering& n) {
  n.emit({.op = "Range", .role = Role::Describe}, n.inputs(3, 3), n.output(),
         [](const Tensors& in) { return countFrom(in[0], in[1], in[2]); });
}

void oneHot(NodeLowering& n) {
  n.emit({.op = "OneHot"}, n.inputs(4, 4), n.output(), [axis = n.integer("axis", 0)](const Tensors& in) {
    const Tensor indices = unsqueeze(cast(in[0], DType::Int32), {axis});
    const Tensor classes = countFrom(Tensor::scalar(0), in[1], Tensor::scalar(1));
    return select(relate(Relation::Equal, indices, alongAxis(classes, axis, indices.rank())),
                  in[2].reshaped({}), in[3].reshaped({}));
  });
}

}  // namespace

OperatorTable describingOperators() {
  return {
      {"FILL", Computation{.inputs = 2, .real = fill, .picksCodes = true, .dataInput = 1}},
      {"ONE_HOT", oneHot},
      {"RANGE", rangeOperator},
      {"RANK", description("Rank", [](const Tensor& x) { return Tensor::scalar(x.rank()); })},
      {"SHAPE", description("Shape", [](const Tensor& x) { return Tensor::list(x.shape()); })},
      {"ZEROS_LIKE",
       description("ConstantOfShape", [](const Tensor& x) { return Tensor::zeros(x.type(), x.shape()); })},
  };
}

}  // namespace ql::tflite
