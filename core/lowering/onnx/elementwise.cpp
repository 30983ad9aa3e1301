#include <algorithm>
#include <cmath>

#include "core/lowering/onnx/common.h"
#include "core/lowering/onnx/dynamic_chain.h"

namespace ql::onnx_ops {
namespace {

/// For the rarer functions, which are computed in double so that each needs no loop of its own.
SlotId emitFormula(NodeLowering& n, const std::string& op, SlotId x, SlotId out,
                   std::function<double(double)> f) {
  return n.emit({.op = op}, {x}, out,
                [f = std::move(f)](const Tensors& in) { return mapElements(in[0], f); });
}

void formula(NodeLowering& n, std::function<double(double)> f) {
  emitFormula(n, n.node().op, n.input(), n.output(), std::move(f));
}

template <double (*F)(double)>
void lowerFormula(NodeLowering& n) {
  formula(n, F);
}

double softsign(double x) { return x / (1 + std::abs(x)); }
double mish(double x) { return x * std::tanh(std::log1p(std::exp(x))); }
double sign(double x) { return x > 0 ? 1 : (x < 0 ? -1 : x); }

template <UnaryOp Op>
void lowerUnary(NodeLowering& n) {
  emitUnary(n, Op, n.input(), n.output());
}

template <BinaryOp Op>
void lowerBinary(NodeLowering& n) {
  if (Op == BinaryOp::Mul && lowerDynamicChain(n)) return;
  emitBinary(n, Op, n.input(0), n.input(1), n.output());
}

SlotId emitFold(NodeLowering& n, BinaryOp op, SlotId out) {
  const Slots operands = variadicInputs(n);
  if (operands.size() == 1) return emitIdentity(n, operands[0], out);
  SlotId result = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i)
    result = emitBinary(n, op, result, operands[i], i + 1 == operands.size() ? out : kNone);
  return result;
}

template <BinaryOp Op>
void lowerVariadic(NodeLowering& n) {
  emitFold(n, Op, n.output());
}

void lowerMean(NodeLowering& n) {
  const auto count = static_cast<double>(n.node().inputs.size());
  emitFormula(n, "Div", emitFold(n, BinaryOp::Add, kNone), n.output(),
              [count](double x) { return x / count; });
}

template <Relation R>
void lowerRelation(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [](const Tensors& in) { return relate(R, in[0], in[1]); });
}

/// Integers of every width are combined as 64 bits, sign extended, and cut back.
void combineBits(NodeLowering& n, std::function<std::uint64_t(std::uint64_t, std::uint64_t)> f) {
  compute(n, n.inputs(2, 2), [f = std::move(f)](const Tensors& in) {
    constexpr DType kWide = DType::UInt64;
    return cast(zipElements<std::uint64_t>(cast(in[0], kWide), cast(in[1], kWide), kWide, f), in[0].type());
  });
}

template <class Combine>
void lowerBitwise(NodeLowering& n) {
  combineBits(n, Combine{});
}

void lowerBitShift(NodeLowering& n) {
  const bool left = choiceIndex(n, "direction", {"RIGHT", "LEFT"}) == 1;
  combineBits(n, [left](std::uint64_t x, std::uint64_t by) -> std::uint64_t {
    if (by >= 64) return 0;
    return left ? x << by : x >> by;
  });
}

void lowerNot(NodeLowering& n) {
  compute(n, {n.input()},
          [](const Tensors& in) { return relate(Relation::Equal, in[0], Tensor::zeros(in[0].type(), {})); });
}

void lowerBitwiseNot(NodeLowering& n) {
  compute(n, {n.input()}, [](const Tensors& in) {
    return binary(BinaryOp::Sub, Tensor::filled(in[0].type(), {}, -1), in[0]);
  });
}

void lowerMod(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [truncated = n.flag("fmod")](const Tensors& in) {
    using enum BinaryOp;
    const DType type = in[0].type();
    Tensor rest =
        isFloat(type)
            ? cast(zipElements<double>(cast(in[0], DType::Float64), cast(in[1], DType::Float64),
                                       DType::Float64, [](double a, double b) { return std::fmod(a, b); }),
                   type)
            : binary(Sub, in[0], binary(Mul, binary(Div, in[0], in[1]), in[1]));
    if (truncated) return rest;
    // The remainder takes the divisor's sign.
    const Tensor zero = Tensor::zeros(type, {});
    const Tensor opposed = select(relate(Relation::Less, in[1], zero), relate(Relation::Greater, rest, zero),
                                  relate(Relation::Less, rest, zero));
    return select(opposed, binary(Add, rest, in[1]), rest);
  });
}

void test(NodeLowering& n, std::function<double(double)> holds) {
  compute(n, {n.input()}, [holds = std::move(holds)](const Tensors& in) {
    return cast(mapElements(widened(in[0]), holds), DType::Bool);
  });
}

void lowerIsInf(NodeLowering& n) {
  test(n, [negative = n.flag("detect_negative", true), positive = n.flag("detect_positive", true)](double x) {
    return std::isinf(x) && (x < 0 ? negative : positive);
  });
}

void lowerClipWithAttributes(NodeLowering& n) {
  const auto bound = [&](const char* name) {
    return n.has(name) ? floatConstant(n, n.real(name, 0)) : kNone;
  };
  const SlotId lowest = bound("min");
  emitClamp(n, n.input(), lowest, bound("max"), n.output());
}

void lowerSelu(NodeLowering& n) {
  formula(n, [alpha = n.real("alpha", 1.67326319217681884765625),
              gamma = n.real("gamma", 1.05070102214813232421875)](double x) {
    return gamma * (x > 0 ? x : alpha * std::expm1(x));
  });
}

void lowerCelu(NodeLowering& n) {
  formula(n, [alpha = n.real("alpha", 1)](double x) { return x > 0 ? x : alpha * std::expm1(x / alpha); });
}

void lowerShrink(NodeLowering& n) {
  formula(n, [bias = n.real("bias", 0), limit = n.real("lambd", 0.5)](double x) {
    return std::abs(x) > limit ? x - sign(x) * bias : 0;
  });
}

void lowerThresholdedRelu(NodeLowering& n) {
  formula(n, [alpha = n.real("alpha", 1)](double x) { return x > alpha ? x : 0; });
}

void emitSwish(NodeLowering& n, double alpha) {
  emitFormula(n, "Swish", n.input(), n.output(),
              [alpha](double x) { return x / (1 + std::exp(-alpha * x)); });
}

void lowerElu(NodeLowering& n) {
  compute(n, {n.input()}, [alpha = n.real("alpha", 1)](const Tensors& in) { return elu(in[0], alpha); });
}

void lowerGelu(NodeLowering& n) {
  const bool exact = choiceIndex(n, "approximate", {"none", "tanh"}) == 0;
  emitUnary(n, exact ? UnaryOp::Gelu : UnaryOp::GeluTanh, n.input(), n.output());
}

template <UnaryOp Op>
void lowerBiasedGelu(NodeLowering& n) {
  const SlotId bias = n.optionalInput(1);
  emitUnary(n, Op, bias == kNone ? n.input() : emitBinary(n, BinaryOp::Add, n.input(), bias, kNone),
            n.output());
}

void lowerBiasAdd(NodeLowering& n) {
  emitBinary(n, BinaryOp::Add, emitBinary(n, BinaryOp::Add, n.input(), n.input(1), kNone), n.input(2),
             n.output());
}

void lowerBiasSplitGelu(NodeLowering& n) {
  compute(n, {emitBinary(n, BinaryOp::Add, n.input(), n.input(1), kNone)}, [](const Tensors& in) {
    const Tensors halves = split(widened(in[0]), -1, Ints(2, in[0].dim(-1) / 2));
    return cast(binary(BinaryOp::Mul, halves[0], unary(UnaryOp::Gelu, halves[1])), in[0].type());
  });
}

void lowerPRelu(NodeLowering& n) {
  compute(n, n.inputs(2, 2), [](const Tensors& in) { return leakyRelu(in[0], in[1]); });
}

}  // namespace

SlotId emitLeakyRelu(NodeLowering& n, double alpha, SlotId x, SlotId out) {
  return n.emit({.op = "LeakyRelu"}, {x}, out,
                [slope = Tensor::scalar(alpha)](const Tensors& in) { return leakyRelu(in[0], slope); });
}

SlotId emitHardSigmoid(NodeLowering& n, double alpha, double beta, SlotId x, SlotId out) {
  return n.emit({.op = "HardSigmoid"}, {x}, out, [=](const Tensors& in) {
    return clamp(scaleAndShift(in[0], Tensor::scalar(alpha), Tensor::scalar(beta)), Tensor::scalar(0.0),
                 Tensor::scalar(1.0));
  });
}

SlotId emitWhere(NodeLowering& n, const Slots& operands, SlotId out) {
  return n.emit({.op = "Where"}, operands, out,
                [](const Tensors& in) { return select(in[0], in[1], in[2]); });
}

Operators elementwiseOperators() {
  using enum UnaryOp;
  using enum BinaryOp;
  using N = NodeLowering;
  return {
      {"Add", 7, lowerBinary<Add>},
      {"Sub", 7, lowerBinary<Sub>},
      {"Mul", 7, lowerBinary<Mul>},
      {"Div", 7, lowerBinary<Div>},
      {"Pow", 7, lowerBinary<Pow>},
      {"Mod", 10, lowerMod},
      {"Sum", 6, lowerVariadic<Add>},
      {"Min", 6, lowerVariadic<Min>},
      {"Max", 6, lowerVariadic<Max>},
      {"Mean", 6, lowerMean},
      {"Equal", 7, lowerRelation<Relation::Equal>},
      {"Less", 7, lowerRelation<Relation::Less>},
      {"Greater", 7, lowerRelation<Relation::Greater>},
      {"LessOrEqual", 12, lowerRelation<Relation::LessOrEqual>},
      {"GreaterOrEqual", 12, lowerRelation<Relation::GreaterOrEqual>},
      {"Not", 1, lowerNot},
      {"And", 7, lowerBitwise<std::bit_and<>>},
      {"Or", 7, lowerBitwise<std::bit_or<>>},
      {"Xor", 7, lowerRelation<Relation::NotEqual>},
      {"BitwiseNot", 18, lowerBitwiseNot},
      {"BitwiseAnd", 18, lowerBitwise<std::bit_and<>>},
      {"BitwiseOr", 18, lowerBitwise<std::bit_or<>>},
      {"BitwiseXor", 18, lowerBitwise<std::bit_xor<>>},
      {"BitShift", 11, lowerBitShift},
      {"Where", 9, [](N& n) { emitWhere(n, n.inputs(3, 3), n.output()); }},
      {"IsNaN", 9, [](N& n) { test(n, [](double x) { return std::isnan(x); }); }},
      {"IsInf", 10, lowerIsInf},
      {"Abs", 6, lowerUnary<Abs>},
      {"Neg", 6, lowerUnary<Neg>},
      {"Floor", 6, lowerUnary<Floor>},
      {"Ceil", 6, lowerUnary<Ceil>},
      {"Round", 11, lowerUnary<Round>},
      {"Sign", 9, lowerFormula<sign>},
      {"Sqrt", 6, lowerUnary<Sqrt>},
      {"Reciprocal", 6, lowerUnary<Reciprocal>},
      {"Exp", 6, lowerUnary<Exp>},
      {"Log", 6, lowerUnary<Log>},
      {"Erf", 9, lowerUnary<Erf>},
      {"Sin", 7, lowerUnary<Sin>},
      {"Cos", 7, lowerUnary<Cos>},
      {"Tan", 7, lowerFormula<std::tan>},
      {"Asin", 7, lowerFormula<std::asin>},
      {"Acos", 7, lowerFormula<std::acos>},
      {"Atan", 7, lowerFormula<std::atan>},
      {"Sinh", 9, lowerFormula<std::sinh>},
      {"Cosh", 9, lowerFormula<std::cosh>},
      {"Tanh", 6, lowerUnary<Tanh>},
      {"Asinh", 9, lowerFormula<std::asinh>},
      {"Acosh", 9, lowerFormula<std::acosh>},
      {"Atanh", 9, lowerFormula<std::atanh>},
      {"Relu", 6, [](N& n) { emitClamp(n, n.input(), floatConstant(n, 0), kNone, n.output()); }},
      {"Clip", 6, lowerClipWithAttributes},
      {"Clip", 11, [](N& n) { emitClamp(n, n.input(), n.optionalInput(1), n.optionalInput(2), n.output()); }},
      {"LeakyRelu", 6, [](N& n) { emitLeakyRelu(n, n.real("alpha", 0.01), n.input(), n.output()); }},
      {"PRelu", 7, lowerPRelu},
      {"ThresholdedRelu", 1, lowerThresholdedRelu},
      {"Elu", 6, lowerElu},
      {"Selu", 6, lowerSelu},
      {"Celu", 12, lowerCelu},
      {"Sigmoid", 6, lowerUnary<Sigmoid>},
      {"HardSigmoid", 6,
       [](N& n) { emitHardSigmoid(n, n.real("alpha", 0.2), n.real("beta", 0.5), n.input(), n.output()); }},
      {"HardSwish", 14, lowerUnary<HardSwish>},
      {"Swish", 24, [](N& n) { emitSwish(n, n.real("alpha", 1)); }},
      {"Softplus", 1, lowerUnary<Softplus>},
      {"Softsign", 1, lowerFormula<softsign>},
      {"Mish", 18, lowerFormula<mish>},
      {"Shrink", 9, lowerShrink},
      {"Gelu", 20, lowerGelu},
      {"Gelu", 1, lowerUnary<Gelu>, kMicrosoft},
      {"BiasGelu", 1, lowerBiasedGelu<Gelu>, kMicrosoft},
      {"BiasAdd", 1, lowerBiasAdd, kMicrosoft},
      {"BiasSplitGelu", 1, lowerBiasSplitGelu, kMicrosoft},
      {"FastGelu", 1, lowerBiasedGelu<GeluTanh>, kMicrosoft},
      {"QuickGelu", 1, [](N& n) { emitSwish(n, n.real("alpha", 1.702)); }, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
