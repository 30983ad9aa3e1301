#include <cmath>

#include "core/lowering/tensorflow/fix_neuron.h"
#include "core/lowering/tensorflow/operators.h"

namespace ql::tf {
namespace {

Lowering arithmetic(BinaryOp op) {
  return [op](NodeLowering& n, SlotId out) { emitBinary(n, op, n.input(0), n.input(1), out); };
}

Lowering function(UnaryOp op) {
  return [op](NodeLowering& n, SlotId out) { emitUnary(n, op, n.input(), out); };
}

/// An operator without attributes that is one step under ONNX's name `op`.
Lowering plain(const char* op, std::size_t inputs, Tensor (*kernel)(const Tensors&)) {
  return [=](NodeLowering& n, SlotId out) { n.emit({.op = op}, n.inputs(inputs, inputs), out, kernel); };
}

Lowering comparison(const char* op, Relation relation) {
  return [=](NodeLowering& n, SlotId out) {
    n.ignore({"incompatible_shape_error"});
    n.emit({.op = op}, n.inputs(2, 2), out,
           [relation](const Tensors& in) { return relate(relation, in[0], in[1]); });
  };
}

SlotId number(NodeLowering& n, double value) { return n.constant(Tensor::scalar(static_cast<float>(value))); }

void addMany(NodeLowering& n, SlotId out) {
  SlotId sum = n.input();
  const std::size_t count = n.node().inputs.size();
  if (count == 1) emitIdentity(n, sum, out);
  for (std::size_t index = 1; index < count; ++index)
    sum = emitBinary(n, BinaryOp::Add, sum, n.input(index), index + 1 == count ? out : kNone);
}

void squaredDifference(NodeLowering& n, SlotId out) {
  emitUnary(n, UnaryOp::Square, emitBinary(n, BinaryOp::Sub, n.input(0), n.input(1), kNone), out);
}

/// In the deploy form, the slope may be a rounded tensor.
void leaky(NodeLowering& n, SlotId out) {
  const bool isTensor = n.has("alpha") && std::holds_alternative<Tensor>(n.node().attributes.at("alpha"));
  const SlotId slope = isTensor ? deployedConstant(n, "alpha", "wpos") : number(n, n.real("alpha", 0.2));
  n.emit({.op = "LeakyRelu"}, {n.input(), slope}, out,
         [](const Tensors& in) { return leakyRelu(in[0], in[1]); });
}

Tensor selu(const Tensors& in) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return mapElements(elu(in[0], kAlpha), [](double x) { return x * kScale; });
}

Tensor softsign(const Tensors& in) {
  return mapElements(in[0], [](double x) { return x / (1 + std::abs(x)); });
}

Tensor erfc(const Tensors& in) {
  return mapElements(in[0], [](double x) { return std::erfc(x); });
}

Tensor floorDivide(const Tensors& in) {
  const Tensor quotient = binary(BinaryOp::Div, cast(in[0], DType::Float64), cast(in[1], DType::Float64));
  return cast(unary(UnaryOp::Floor, quotient), in[0].type());
}

Tensor floorRemainder(const Tensors& in) {
  return binary(BinaryOp::Sub, in[0], binary(BinaryOp::Mul, floorDivide(in), in[1]));
}

/// In the first version of Select, a list as the condition chooses whole rows.
Tensor selectRows(const Tensors& in) {
  Shape shape = in[0].shape();
  if (shape.size() == 1 && in[1].rank() > 1) shape.resize(in[1].rank(), 1);
  return select(in[0].reshaped(shape), in[1], in[2]);
}

}  // namespace

OperatorTable elementwiseOperators() {
  return {
      {"Abs", function(UnaryOp::Abs)},
      {"Add", arithmetic(BinaryOp::Add)},
      {"AddN", addMany},
      {"AddV2", arithmetic(BinaryOp::Add)},
      {"Ceil", function(UnaryOp::Ceil)},
      {"ClipByValue",
       [](NodeLowering& n, SlotId out) { emitClamp(n, n.input(0), n.input(1), n.input(2), out); }},
      {"Cos", function(UnaryOp::Cos)},
      {"Div", arithmetic(BinaryOp::Div)},
      {"Elu", plain("Elu", 1, [](const Tensors& in) { return elu(in[0], 1); })},
      {"Equal", comparison("Equal", Relation::Equal)},
      {"Erf", function(UnaryOp::Erf)},
      {"Erfc", plain("Erfc", 1, erfc)},
      {"Exp", function(UnaryOp::Exp)},
      {"Floor", function(UnaryOp::Floor)},
      {"FloorDiv", plain("FloorDiv", 2, floorDivide)},
      {"FloorMod", plain("Mod", 2, floorRemainder)},
      {"Greater", comparison("Greater", Relation::Greater)},
      {"GreaterEqual", comparison("GreaterOrEqual", Relation::GreaterOrEqual)},
      {"LeakyReLU", leaky},
      {"LeakyRelu", leaky},
      {"Less", comparison("Less", Relation::Less)},
      {"LessEqual", comparison("LessOrEqual", Relation::LessOrEqual)},
      {"Log", function(UnaryOp::Log)},
      {"Maximum", arithmetic(BinaryOp::Max)},
      {"Minimum", arithmetic(BinaryOp::Min)},
      {"Mul", arithmetic(BinaryOp::Mul)},
      {"Neg", function(UnaryOp::Neg)},
      {"NotEqual", comparison("NotEqual", Relation::NotEqual)},
      {"Pow", arithmetic(BinaryOp::Pow)},
      {"RealDiv", arithmetic(BinaryOp::Div)},
      {"Reciprocal", function(UnaryOp::Reciprocal)},
      {"Relu", [](NodeLowering& n, SlotId out) { emitClamp(n, n.input(), number(n, 0), kNone, out); }},
      {"Relu6",
       [](NodeLowering& n, SlotId out) { emitClamp(n, n.input(), number(n, 0), number(n, 6), out); }},
      {"Rint", function(UnaryOp::Round)},
      {"Round", function(UnaryOp::Round)},
      {"Rsqrt", function(UnaryOp::Rsqrt)},
      {"Select", plain("Where", 3, selectRows)},
      {"SelectV2", plain("Where", 3, [](const Tensors& in) { return select(in[0], in[1], in[2]); })},
      {"Selu", plain("Selu", 1, selu)},
      {"Sigmoid", function(UnaryOp::Sigmoid)},
      {"Sin", function(UnaryOp::Sin)},
      {"Softplus", function(UnaryOp::Softplus)},
      {"Softsign", plain("Softsign", 1, softsign)},
      {"Sqrt", function(UnaryOp::Sqrt)},
      {"Square", function(UnaryOp::Square)},
      {"SquaredDifference", squaredDifference},
      {"Sub", arithmetic(BinaryOp::Sub)},
      {"Tanh", function(UnaryOp::Tanh)},
  };
}

}  // namespace ql::tf
