#include <cmath>
#include <numbers>

#include "core/kernels/fixed_point/fixed_point_binary.h"
#include "core/kernels/fixed_point/fixed_point_unary.h"
#include "core/kernels/rounding/range_rounding.h"
#include "core/lowering/tflite/operators.h"

namespace ql::tflite {
namespace {

using fixed::CodeFunction;
using fixed::Coding;

void emitLookUp(NodeLowering& n, const CodeFunction& function) {
  const DType input = codingOf(n, n.input()).type;
  const SlotId table = n.emit({.op = "Constant", .role = Role::Describe}, {}, kNone,
                              [function, input, output = outputType(n)](const Tensors&) {
                                return fixed::tabulate(function, input, output);
                              });
  emitExact(
      n, {n.input(), table}, [](const Tensors& in) { return fixed::lookUp(in[0], in[1]); },
      tr("integer look-up table"));
}

Lowering tabulated(std::function<CodeFunction(const Coding&, const Coding&)> make) {
  return [make = std::move(make)](NodeLowering& n) {
    emitLookUp(n, make(codingOf(n, n.input()), outputCoding(n)));
  };
}

Lowering sampled(float (*function)(float)) {
  return tabulated(
      [=](const Coding& input, const Coding& output) { return fixed::sampled(function, input, output); });
}

/// The 16-bit kernel gives 15 bits of fraction, whatever the output's scale.
Lowering saturating(CodeFunction (*make)(const Coding&, const Coding&)) {
  return [=](NodeLowering& n) {
    if (outputCoding(n).isWide()) requireOutputCoding(n, 1.0F / 32768, 0);
    tabulated(make)(n);
  };
}

Computation unaryOperator(UnaryOp op, Lowering exact = {}) {
  return {
      .real = [op](NodeLowering& n, const Slots& in, const Slots& out) { emitUnary(n, op, in[0], out[0]); },
      .exact = std::move(exact)};
}

/// For what canonical_steps.h lacks.
Computation plainOperator(const char* op, int inputs, Function function, Lowering exact = {}) {
  return {.inputs = inputs,
          .real = [op, function = std::move(function)](
                      NodeLowering& n, const Slots& in,
                      const Slots& out) { n.emit({.op = op}, in, out[0], function); },
          .exact = std::move(exact)};
}

Computation reluOperator(const char* name) {
  const Bounds bounds = boundsOf(name);
  return {.real = [bounds](NodeLowering& n, const Slots& in,
                           const Slots& out) { emitBounded(n, bounds, in[0], out[0]); },
          .exact = tabulated([bounds](const Coding& input, const Coding& output) {
            return fixed::requantize(input, output.clampedTo(bounds.lowest, bounds.highest),
                                     input.scale / output.scale);
          })};
}

float slopeOf(NodeLowering& n) { return static_cast<float>(n.real("alpha", 0)); }

void leaky(NodeLowering& n, const Slots& in, const Slots& out) {
  n.emit({.op = "LeakyRelu"}, in, out[0],
         [slope = Tensor::scalar(slopeOf(n))](const Tensors& t) { return leakyRelu(t[0], slope); });
}

void exactLeaky(NodeLowering& n) {
  emitLookUp(n, fixed::leakyRelu(codingOf(n, n.input()), outputCoding(n), slopeOf(n)));
}

void gelu(NodeLowering& n, const Slots& in, const Slots& out) {
  emitUnary(n, n.flag("approximate") ? UnaryOp::GeluTanh : UnaryOp::Gelu, in[0], out[0]);
}

void exactGelu(NodeLowering& n) {
  const auto byTanh = [](float x) {
    constexpr auto kFactor = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return 0.5F * x * (1 + std::tanh(kFactor * (x + 0.044715F * x * x * x)));
  };
  const auto byErf = [](float x) { return 0.5F * x * std::erfc(x * (-std::numbers::sqrt2_v<float> / 2)); };
  sampled(n.flag("approximate") ? +byTanh : +byErf)(n);
}

CodeFunction logarithm(const Coding& input, const Coding& output) {
  const float lowest = static_cast<float>(output.lowest - output.zero) * output.scale;
  return fixed::sampled([lowest](float x) { return x > 0 ? std::log(x) : lowest; }, input, output);
}

using BinaryKernel = std::function<Tensor(const Tensor&, const Tensor&, const fixed::BinaryCodings&)>;

Lowering onTwoCodes(BinaryKernel kernel) {
  return [kernel = std::move(kernel)](NodeLowering& n) {
    const fixed::BinaryCodings codings{codingOf(n, n.input(0)), codingOf(n, n.input(1)), outputCoding(n)};
    outputCoding(n, 1);
    emitExact(
        n, {n.input(0), n.input(1)}, [=](const Tensors& in) { return kernel(in[0], in[1], codings); },
        tr("fixed-point arithmetic"));
  };
}

Lowering additive(BinaryOp op) {
  return [op](NodeLowering& n) {
    const auto isPowerOfTwo = [&](SlotId slot) {
      const double exponent = std::log2(codingOf(n, slot).scale);
      return std::abs(exponent - std::round(exponent)) < 1e-3;
    };
    if (n.flag("pot_scale_int16") && outputCoding(n).isWide() &&
        std::ranges::all_of(Slots{n.input(0), n.input(1), n.output()}, isPowerOfTwo))
      return onTwoCodes(std::bind_front(fixed::addByShifting, op))(n);
    onTwoCodes(op == BinaryOp::Add ? fixed::add : fixed::subtract)(n);
  };
}

Computation binaryOperator(BinaryOp op, Lowering exact = {}) {
  const auto real = [op](NodeLowering& n, const Slots& in, const Slots& out) {
    n.ignore({"pot_scale_int16"});
    emitBinary(n, op, in[0], in[1], out[0]);
  };
  return {.inputs = 2,
          .real = real,
          .exact = std::move(exact),
          .picksCodes = op == BinaryOp::Min || op == BinaryOp::Max};
}

Computation comparison(const char* op, Relation relation) {
  const auto exact = [relation](NodeLowering& n) {
    const auto compare = [relation, first = codingOf(n, n.input(0)),
                          second = codingOf(n, n.input(1))](const Tensors& in) {
      return first.isWide() ? relate(relation, in[0], in[1])
                            : fixed::relate(relation, in[0], first, in[1], second);
    };
    emitExact(n, {n.input(0), n.input(1)}, compare, tr("fixed-point arithmetic"));
  };
  return plainOperator(
      op, 2, [relation](const Tensors& in) { return relate(relation, in[0], in[1]); }, exact);
}

Tensor squaredDifference(const Tensors& in) {
  const Tensor difference = binary(BinaryOp::Sub, in[0], in[1]);
  return binary(BinaryOp::Mul, difference, difference);
}

/// Double holds every int32 quotient exactly enough to floor it.
Computation flooring(const char* op, double (*function)(double, double)) {
  return plainOperator(op, 2, [=](const Tensors& in) {
    return cast(zipElements<double>(cast(in[0], DType::Float64), cast(in[1], DType::Float64), DType::Float64,
                                    function),
                in[0].type());
  });
}

Tensor sumOfAll(const Tensors& in) {
  Tensor sum = in[0];
  for (const Tensor& term : std::span(in).subspan(1)) sum = binary(BinaryOp::Add, sum, term);
  return sum;
}

Computation selection() {
  Computation op = plainOperator("Where", 3, [](const Tensors& in) { return select(in[0], in[1], in[2]); });
  op.picksCodes = true;
  op.dataInput = 1;
  return op;
}

/// SELECT does not broadcast, but a list of conditions picks along the first axis.
Computation selectionByRows() {
  Computation op = selection();
  op.real = plainOperator("Where", 3, [](const Tensors& in) {
              Shape shape = in[0].shape();
              shape.resize(std::max(in[0].rank(), in[1].rank()), 1);
              return select(in[0].reshaped(shape), in[1], in[2]);
            }).real;
  return op;
}

void quantizeOperator(NodeLowering& n) {
  if (isFloat(valueOf(n, n.input()).type.value())) return emitQuantized(n, n.input(), n.output());
  n.only(Form::Canonical, [&] { emitQuantized(n, emitDequantized(n, n.input()), n.output()); });
  const Coding input = codingOf(n, n.input());
  const Coding output = codingOf(n, n.output());
  n.only(Form::Written,
         [&] { emitLookUp(n, fixed::requantize(input, output, double{input.scale} / output.scale)); });
}

void dequantizeOperator(NodeLowering& n) {
  if (isFloat(valueOf(n, n.input()).type.value()) && !isQuantized(n, n.input())) {
    emitCast(n, n.input(), DType::Float32, n.output());
  } else {
    emitDequantized(n, n.input(), n.output());
  }
}

void fakeQuant(NodeLowering& n) {
  if (n.flag("narrow_range")) refuse("attribute '{}' is not supported", "narrow_range");
  Grid grid = Grid::ofBits(static_cast<int>(n.integer("num_bits", 0)), false);
  grid.tie = Tie::Up;
  const auto bound = [&](const char* name) { return Tensor::scalar(static_cast<float>(n.real(name, 0))); };
  emitFakeQuantize(n, constantRounding(n, nudgedQuantization(grid, bound("min"), bound("max")), "FAKE_QUANT"),
                   n.input(), n.output());
}

}  // namespace

OperatorTable elementwiseOperators() {
  return {
      {"QUANTIZE", quantizeOperator},
      {"DEQUANTIZE", dequantizeOperator},
      {"FAKE_QUANT", fakeQuant},

      {"ABS", unaryOperator(UnaryOp::Abs, tabulated(fixed::absolute))},
      {"CEIL", unaryOperator(UnaryOp::Ceil)},
      {"COS", unaryOperator(UnaryOp::Cos)},
      {"EXP", unaryOperator(UnaryOp::Exp, sampled([](float x) { return std::exp(x); }))},
      {"FLOOR", unaryOperator(UnaryOp::Floor)},
      {"LOG", unaryOperator(UnaryOp::Log, tabulated(logarithm))},
      {"NEG", unaryOperator(UnaryOp::Neg)},
      {"ROUND", unaryOperator(UnaryOp::Round)},
      {"RSQRT", unaryOperator(UnaryOp::Rsqrt, tabulated(fixed::inverseRoot))},
      {"SIN", unaryOperator(UnaryOp::Sin)},
      {"SQRT", unaryOperator(UnaryOp::Sqrt)},
      {"SQUARE", unaryOperator(UnaryOp::Square)},

      {"ELU", plainOperator(
                  "Elu", 1, [](const Tensors& in) { return elu(in[0], 1); },
                  sampled([](float x) { return x < 0 ? std::expm1(x) : x; }))},
      {"GELU", Computation{.real = gelu, .exact = exactGelu}},
      {"HARD_SWISH", unaryOperator(UnaryOp::HardSwish, tabulated(fixed::hardSwish))},
      {"LEAKY_RELU", Computation{.real = leaky, .exact = exactLeaky}},
      {"LOGISTIC", unaryOperator(UnaryOp::Sigmoid, saturating(fixed::sigmoid))},
      {"PRELU", plainOperator(
                    "PRelu", 2, [](const Tensors& in) { return leakyRelu(in[0], in[1]); },
                    onTwoCodes(fixed::parametricRelu))},
      {"RELU", reluOperator("RELU")},
      {"RELU6", reluOperator("RELU6")},
      {"RELU_0_TO_1", reluOperator("RELU_0_TO_1")},
      {"RELU_N1_TO_1", reluOperator("RELU_N1_TO_1")},
      {"TANH", unaryOperator(UnaryOp::Tanh, saturating(fixed::tanh))},

      {"ADD", binaryOperator(BinaryOp::Add, additive(BinaryOp::Add))},
      {"ADD_N", plainOperator("Sum", Computation::kAny, sumOfAll)},
      {"DIV", binaryOperator(BinaryOp::Div, onTwoCodes(fixed::divide))},
      {"FLOOR_DIV", flooring("FloorDiv", [](double a, double b) { return std::floor(a / b); })},
      {"FLOOR_MOD", flooring("Mod", [](double a, double b) { return a - std::floor(a / b) * b; })},
      {"MAXIMUM", binaryOperator(BinaryOp::Max)},
      {"MINIMUM", binaryOperator(BinaryOp::Min)},
      {"MUL", binaryOperator(BinaryOp::Mul, onTwoCodes(fixed::multiply))},
      {"POW", binaryOperator(BinaryOp::Pow)},
      {"SQUARED_DIFFERENCE",
       plainOperator("SquaredDifference", 2, squaredDifference, onTwoCodes(fixed::squaredDifference))},
      {"SUB", binaryOperator(BinaryOp::Sub, additive(BinaryOp::Sub))},

      {"EQUAL", comparison("Equal", Relation::Equal)},
      {"GREATER", comparison("Greater", Relation::Greater)},
      {"GREATER_EQUAL", comparison("GreaterOrEqual", Relation::GreaterOrEqual)},
      {"LESS", comparison("Less", Relation::Less)},
      {"LESS_EQUAL", comparison("LessOrEqual", Relation::LessOrEqual)},
      {"NOT_EQUAL", comparison("NotEqual", Relation::NotEqual)},
      {"LOGICAL_AND", plainOperator("And", 2, [](const Tensors& in) { return select(in[0], in[1], in[0]); })},
      {"LOGICAL_OR", plainOperator("Or", 2, [](const Tensors& in) { return select(in[0], in[0], in[1]); })},
      {"LOGICAL_NOT", plainOperator("Not", 1,
                                    [](const Tensors& in) {
                                      return relate(Relation::Equal, in[0], Tensor::zeros(DType::Bool, {}));
                                    })},
      {"SELECT", selectionByRows()},
      {"SELECT_V2", selection()},
  };
}

}  // namespace ql::tflite
