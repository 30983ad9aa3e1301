#include "core/lowering/onnx/quantized_product.h"

#include "core/kernels/products/matmul.h"
#include "core/kernels/rounding/quantize.h"

namespace ql::onnx_ops {
namespace {

int inputAxisOf(const QuantizedProduct& p) {
  if (p.convolution) return channelAxisOf(p.convolution->layout);
  return p.matMul.transposeLeft ? -1 : -2;
}

int weightAxisOf(const QuantizedProduct& p) { return p.convolution || p.matMul.transposeRight ? 0 : -1; }

/// Scales or zero points as one value or a list, whatever axes of length 1 the file gives them.
Tensor asList(const Tensor& x) { return x.size() == 1 ? x.reshaped({}) : x.reshaped({x.size()}); }

/// True for scales or zero points with a row or column of their own for each matrix of a batch.
bool isBatched(const Shape& shape) { return shape.size() > 2 && productOf(shape, 0, shape.size() - 2) > 1; }

Tensor centered(const Tensor& codes, const Tensor& zeroPoint, int axis) {
  if (!zeroPoint || !isBatched(zeroPoint.shape())) return centerCodes(codes, zeroPoint, axis);
  return binary(BinaryOp::Sub, toFloat(codes), toFloat(zeroPoint));
}

/// Empty where it is not known before running.
Shape knownShape(const Plan& plan, SlotId slot) {
  if (plan.isConstant(slot)) return plan.constant(slot).shape();
  Shape shape;
  if (!plan.isValue(slot)) return shape;
  for (const Dimension& dimension : plan.value(slot).shape.value_or(DeclaredShape{}))
    shape.push_back(dimension.length < 0 ? INT32_MAX : dimension.length);
  return shape;
}

/// A step of its own, so that constant weights are centred once and keep their prepared convolution.
SlotId emitCenteredWeights(NodeLowering& n, const QuantizedProduct& p) {
  return n.emit({.op = "Sub"}, {p.weights.codes, p.weights.zeroPoint}, kNone,
                [axis = weightAxisOf(p)](const Tensors& in) { return centered(in[0], in[1], axis); });
}

/// Takes x's codes, its zero point and the centred weights. Gives int64.
Function exactSums(const QuantizedProduct& p) {
  const int axis = inputAxisOf(p);
  if (p.convolution) {
    return [axis, convolution = Convolution(*p.convolution)](const Tensors& in) {
      return convolution.exact(centerCodes(in[0], in[1], axis), in[2]);
    };
  }
  return [axis, options = p.matMul](const Tensors& in) {
    const Tensor left = centered(in[0], in[1], axis);
    return matmulExact(options.transposeLeft ? transpose(left, {1, 0}) : left, in[2], options.transposeRight);
  };
}

std::string exactKernelName(const QuantizedProduct& product) {
  return product.convolution ? tr("integer convolution with exact sums")
                             : tr("integer matrix product with exact sums");
}

void emitWrittenProduct(NodeLowering& n, const QuantizedProduct& p, SlotId out) {
  enum Operand : std::uint8_t { XScale = 3, WeightScale, IntegerBias, FloatBias, YScale, YZeroPoint };
  const Slots operands{p.x.codes,
                       p.x.zeroPoint,
                       emitCenteredWeights(n, p),
                       p.x.scale,
                       p.weights.scale,
                       p.integerBias,
                       p.floatBias,
                       p.output ? p.output->scale : kNone,
                       p.output ? p.output->zeroPoint : kNone};
  const bool channelsFirst = p.convolution && p.convolution->layout == Layout::ChannelsFirst;
  const auto kernel = [sumsOf = exactSums(p), p, channelsFirst](const Tensors& in) {
    using enum BinaryOp;
    Tensor sums = sumsOf(in);
    const auto perChannel = [&](const Tensor& list) {
      if (!p.convolution && isBatched(list.shape())) return list;
      return channelsFirst ? alongAxis(list, 1, sums.rank()) : asList(list);
    };
    if (const Tensor& bias = in[IntegerBias])
      sums = binary(Add, sums, cast(p.convolution ? perChannel(bias) : bias, DType::Int64));
    if (in[XScale].size() != 1 && p.convolution) refuse("the input must have one scale");
    Tensor rowScales = in[XScale];
    if (!isBatched(rowScales.shape()))
      rowScales = rowScales.size() == 1 ? asList(rowScales) : reshape(rowScales, {-1, 1});
    // As runtimes do: one float32 factor takes the sums to the output's grid.
    Tensor factor = binary(Mul, toFloat(rowScales), perChannel(toFloat(in[WeightScale])));
    factor = binary(Mul, factor, Tensor::scalar(static_cast<float>(p.matMul.alpha)));
    if (p.output) factor = binary(Div, factor, toFloat(in[YScale]).reshaped({}));
    const Tensor scaled = scaleAndShift(toFloat(sums), factor, in[FloatBias]);
    if (!p.output) return cast(scaled, in[WeightScale].type());
    return quantize(scaled, {p.output->grid, Tensor::scalar(1.0F), in[YZeroPoint]});
  };
  n.emit({.op = p.convolution ? "Conv" : "MatMul"}, operands, out, kernel, exactKernelName(p));
}

SlotId emitDequantizedBias(NodeLowering& n, const QuantizedProduct& p, const std::string& spelling) {
  const SlotId scale = n.emit({.op = "Mul", .role = Role::Describe}, {p.x.scale, p.weights.scale}, kNone,
                              [](const Tensors& in) {
                                return binary(BinaryOp::Mul, toFloat(asList(in[0])), toFloat(asList(in[1])));
                              });
  SlotId codes = p.integerBias;
  const bool isList = n.plan().isConstant(codes) && n.plan().constant(codes).rank() == 1;
  if (p.convolution && !isList)
    codes = emitMove(n, "Reshape", {codes}, kNone, [](const Tensors& in) { return reshape(in[0], {-1}); });
  Rounding rounding{.grid = Grid::of(DType::Int32), .scale = scale, .spelling = spelling};
  rounding.grid.axis = p.convolution ? 0 : -1;
  return emitDequantize(n, rounding, codes, kNone);
}

QuantizedProduct withOutput(NodeLowering& n, QuantizedProduct product) {
  product.x = codedInput(n, 0);
  product.weights = codedInput(n, 3);
  product.output = outputRounding(n, 6, product.x.codes);
  return product;
}

void lowerQLinearConv(NodeLowering& n) {
  QuantizedProduct product{.convolution = convolutionOptionsOf(n), .integerBias = n.optionalInput(8)};
  if (n.flag("channels_last")) product.convolution->layout = Layout::ChannelsLast;
  emitQuantizedProduct(n, withOutput(n, product), n.output());
}

void lowerQGemm(NodeLowering& n) {
  const double alpha = n.real("alpha", 1);
  QuantizedProduct product{.matMul = {n.flag("transA"), n.flag("transB"), alpha, alpha},
                           .x = codedInput(n, 0),
                           .weights = codedInput(n, 3),
                           .integerBias = n.optionalInput(6)};
  if (n.optionalInput(7) != kNone) product.output = outputRounding(n, 7, product.x.codes);
  emitQuantizedProduct(n, product, n.output());
}

void lowerIntegerProduct(NodeLowering& n) {
  const Slots in = n.inputs(2, 4);
  QuantizedProduct product{.x = {in[0], kNone, in[2]}, .weights = {in[1], kNone, in[3]}};
  if (n.node().op == "ConvInteger") product.convolution = convolutionOptionsOf(n);
  n.emit(
      {.op = n.node().op}, {in[0], in[2], emitCenteredWeights(n, product)}, n.output(),
      [sumsOf = exactSums(product)](const Tensors& operands) { return cast(sumsOf(operands), DType::Int32); },
      exactKernelName(product));
}

void lowerMatMulIntegerToFloat(NodeLowering& n) {
  const Slots in = n.inputs(4, 7);
  emitQuantizedProduct(n, {.x = {in[0], in[2], in[4]}, .weights = {in[1], in[3], in[5]}, .floatBias = in[6]},
                       n.output());
}

void lowerDynamicQuantizeMatMul(NodeLowering& n) {
  const Coded x = emitDynamicQuantize(n, n.input());
  emitQuantizedProduct(n, {.x = x, .weights = codedInput(n, 1), .floatBias = n.optionalInput(4)}, n.output());
}

}  // namespace

void emitCanonicalProduct(NodeLowering& n, const QuantizedProduct& p, SlotId out) {
  const std::string spelling = p.spelling.empty() ? n.node().op : p.spelling;
  const bool halfResult = !p.output && knownType(n.plan(), p.weights.scale) == DType::Float16;
  const auto real = [&](const Coded& coded, int axis) {
    Rounding rounding = roundingOf(n, coded, axis);
    rounding.spelling = spelling;
    if (!p.convolution && isBatched(knownShape(n.plan(), coded.scale))) {
      // Each row or column is then one block along the axis that is summed over.
      const Shape shape = knownShape(n.plan(), coded.codes);
      rounding.grid.axis = axis == -1 ? -2 : -1;
      rounding.grid.blockSize = shape.size() > 2 ? shape[shape.size() + rounding.grid.axis] : INT32_MAX;
    }
    return emitDequantize(n, rounding, coded.codes, kNone, halfResult ? DType::Float16 : DType::Float32);
  };
  const SlotId x = real(p.x, inputAxisOf(p));
  const SlotId weights = real(p.weights, weightAxisOf(p));
  const SlotId bias = p.integerBias != kNone ? emitDequantizedBias(n, p, spelling) : p.floatBias;
  const SlotId target = p.output ? kNone : out;
  const SlotId result = p.convolution ? emitConvolution(n, *p.convolution, x, weights, bias, target)
                                      : emitMatMul(n, p.matMul, x, weights, bias, target);
  if (p.output) emitQuantize(n, *p.output, result, out);
}

SlotId emitQuantizedProduct(NodeLowering& n, const QuantizedProduct& product, SlotId out) {
  if (out == kNone) out = n.temporary();
  n.only(Form::Written, [&] { emitWrittenProduct(n, product, out); });
  n.only(Form::Canonical, [&] { emitCanonicalProduct(n, product, out); });
  return out;
}

Operators quantizedProductOperators() {
  return {
      {"QLinearConv", 10, lowerQLinearConv},
      {"QLinearMatMul", 10, [](NodeLowering& n) { emitQuantizedProduct(n, withOutput(n, {}), n.output()); }},
      {"ConvInteger", 10, lowerIntegerProduct},
      {"MatMulInteger", 10, lowerIntegerProduct},
      {"QLinearConv", 1, lowerQLinearConv, kMicrosoft},
      {"QGemm", 1, lowerQGemm, kMicrosoft},
      {"MatMulIntegerToFloat", 1, lowerMatMulIntegerToFloat, kMicrosoft},
      {"DynamicQuantizeMatMul", 1, lowerDynamicQuantizeMatMul, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
