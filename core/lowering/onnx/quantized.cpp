#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/kernels/rounding/quantize.h"
#include "core/lowering/onnx/quantized_product.h"

namespace ql::onnx_ops {
namespace {

std::optional<DType> typeOfZeroPoint(const Plan& plan, SlotId zeroPoint) {
  if (plan.isConstant(zeroPoint)) return plan.constant(zeroPoint).type();
  const NodeId producer = plan.isValue(zeroPoint) ? plan.value(zeroPoint).producer : kNone;
  if (producer != kNone && plan.graph().nodes[producer].op == "DynamicQuantizeLinear") return DType::UInt8;
  return knownType(plan, zeroPoint);
}

std::int64_t blockSizeOf(NodeLowering& n) {
  const std::int64_t size = n.integer("block_size", 0);
  require(size >= 0, "attribute '{}' must be positive", "block_size");
  return size;
}

Tensor quantizeInPrecision(const Tensor& x, const Quantization& q, DType precision) {
  if (!isNarrowFloat(precision)) return quantize(x, q);
  const Tensor steps = toUnroundedCodes(cast(x, precision), {q.grid, cast(q.scale, precision)});
  return quantize(cast(steps, precision),
                  {q.grid, Tensor::filled(DType::Float32, q.scale.shape(), 1), q.zeroPoint});
}

void lowerQuantizeLinear(NodeLowering& n) { lowerQuantize(n, {}); }
void lowerDequantizeLinear(NodeLowering& n) { lowerDequantize(n, {}); }

/// Of Vitis AI's operators, whose attributes are text. `pos` only restates the scale.
Grid vitisGrid(NodeLowering& n) {
  n.ignore({"pos"});
  const std::string width = n.text("bit_width", "8");
  int bits = 0;
  const char* end = std::from_chars(width.data(), width.data() + width.size(), bits).ptr;
  require(end == width.data() + width.size(), "attribute '{}' is '{}', which is not a whole number",
          "bit_width", width);
  return Grid::ofBits(bits, true);
}

void lowerFixNeuron(NodeLowering& n) {
  const Slots in = n.inputs(2, 3);
  emitFakeQuantize(n, {vitisGrid(n), in[1], in[2], "FixNeuron"}, in[0], n.output());
}

void lowerVitisQuantize(NodeLowering& n) {
  if (!n.has("bit_width")) return lowerQuantizeLinear(n);
  const Slots in = n.inputs(2, 3);
  emitQuantize(n, {vitisGrid(n), in[1], in[2], n.node().op}, in[0], n.output());
}

void lowerVitisDequantize(NodeLowering& n) {
  n.ignore({"pos", "bit_width"});
  lowerDequantizeLinear(n);
}

Tensor fakeQuantizeUnsigned(const Tensor& x, const Quantization& q) {
  const Tensor lowest = Tensor::scalar(static_cast<float>(q.grid.lowest));
  const Tensor zero = q.zeroPoint ? toFloat(q.zeroPoint) : Tensor::scalar(0.0F);
  const Quantization shifted{q.grid, q.scale, binary(BinaryOp::Sub, zero, lowest)};
  const Grid whole{
      .codeType = DType::UInt32, .lowest = 0, .highest = q.grid.highest - q.grid.lowest, .tie = Tie::Up};
  return dequantize(fakeQuantize(toUnroundedCodes(x, shifted), {whole, Tensor::scalar(1.0F)}), shifted);
}

/// What applySideFile() puts into a float graph.
void lowerSideFileQuantizer(NodeLowering& n) {
  const Slots in = n.inputs(2, 3);
  const Grid grid{.codeType = gridOfCodes(typeAttribute(n, "to")).codeType,
                  .lowest = n.attribute<double>("lowest"),
                  .highest = n.attribute<double>("highest"),
                  .tie = choice<Tie>(n, "ties", {"to even", "away from zero", "up"}),
                  .axis = axisAttribute(n, "axis", 0),
                  .blockSize = blockSizeOf(n)};
  require(grid.lowest < grid.highest && grid.lowest >= infoOf(grid.codeType).lowest &&
              grid.highest <= infoOf(grid.codeType).highest,
          "attribute '{}' is out of range", "highest");
  emitRounding(n, Role::FakeQuantize, {grid, in[1], in[2], n.attribute<std::string>("source")}, in[0],
               n.output(),
               [round = n.flag("unsigned_codes") ? fakeQuantizeUnsigned : fakeQuantize](
                   const Tensor& x, const Quantization& q) {
                 return isFloat(x.type()) ? cast(round(x, q), x.type()) : x;
               });
}

template <BinaryOp Op>
void lowerQLinearBinary(NodeLowering& n) {
  const SlotId first = dequantized(n, codedInput(n, 0));
  const SlotId result = emitBinary(n, Op, first, dequantized(n, codedInput(n, 3)), kNone);
  emitQuantize(n, outputRounding(n, 6, n.input()), result, n.output());
}

void lowerQLinearUnary(NodeLowering& n, const std::function<SlotId(SlotId)>& emitFloat) {
  const SlotId result = emitFloat(dequantized(n, codedInput(n, 0)));
  emitQuantize(n, outputRounding(n, 3, n.input()), result, n.output());
}

Layout layoutOf(NodeLowering& n) {
  return n.flag("channels_last") ? Layout::ChannelsLast : Layout::ChannelsFirst;
}

void lowerQLinearSigmoid(NodeLowering& n) {
  lowerQLinearUnary(n, [&](SlotId x) { return emitUnary(n, UnaryOp::Sigmoid, x, kNone); });
}

void lowerQLinearLeakyRelu(NodeLowering& n) {
  lowerQLinearUnary(n, [&](SlotId x) { return emitLeakyRelu(n, n.real("alpha", 0.01), x, kNone); });
}

void lowerQLinearAveragePool(NodeLowering& n) {
  const Layout layout = layoutOf(n);
  if (!n.flag("count_include_pad") || !n.flag("ceil_mode"))
    return lowerQLinearUnary(n, [&](SlotId x) { return emitAveragePool(n, layout, x, kNone); });
  // Unlike AveragePool, it divides a window that overhangs the padding by the whole kernel.
  const auto kernel = [window = windowOf(n), layout](const Tensors& in) {
    const auto count = static_cast<float>(elementCount(window.size));
    return binary(BinaryOp::Div, pool(PoolOp::Sum, in[0], window, layout), Tensor::scalar(count));
  };
  lowerQLinearUnary(n, [&](SlotId x) {
    return n.emit({.op = "AveragePool", .channelAxis = channelAxisOf(layout)}, {x}, kNone, kernel);
  });
}

void lowerQLinearGlobalAveragePool(NodeLowering& n) {
  lowerQLinearUnary(n, [&](SlotId x) { return emitGlobalPool(n, ReduceOp::Mean, layoutOf(n), x, kNone); });
}

void lowerQLinearSoftmax(NodeLowering& n) {
  const bool flat = n.attribute<std::int64_t>("opset") < 13;
  const std::int64_t axis = n.integer("axis", -1);
  lowerQLinearUnary(n, [&](SlotId x) { return (flat ? emitFlatSoftmax : emitSoftmax)(n, x, axis, kNone); });
}

void lowerQLinearConcat(NodeLowering& n) {
  Slots parts;
  for (std::size_t first = 2; first < n.node().inputs.size(); first += 3)
    parts.push_back(dequantized(n, codedInput(n, first)));
  const SlotId joined = emitConcat(n, parts, n.attribute<std::int64_t>("axis"), kNone);
  emitQuantize(n, outputRounding(n, 0, n.input(2)), joined, n.output());
}

void lowerQLinearWhere(NodeLowering& n) {
  const Slots operands{n.input(), dequantized(n, codedInput(n, 1)), dequantized(n, codedInput(n, 4))};
  emitQuantize(n, outputRounding(n, 7, n.input(1)), emitWhere(n, operands, kNone), n.output());
}

}  // namespace

int axisAttribute(NodeLowering& n, const std::string& name, std::int64_t fallback) {
  return static_cast<int>(std::clamp<std::int64_t>(n.integer(name, fallback), INT16_MIN, INT16_MAX));
}

void lowerQuantize(NodeLowering& n, const LinearDefaults& defaults) {
  const Slots in = n.inputs(2, 3);
  const DType named = typeAttribute(n, "output_dtype").value_or(defaults.codes);
  Grid grid = gridOfCodes(in[2] != kNone ? typeOfZeroPoint(n.plan(), in[2]) : named);
  grid.axis = axisAttribute(n, "axis", defaults.axis);
  grid.blockSize = blockSizeOf(n);
  if (!n.flag("saturate", defaults.saturate) && isFloat(grid.codeType)) {
    grid.lowest = -HUGE_VAL;
    grid.highest = HUGE_VAL;
  }
  const std::optional<DType> precision = typeAttribute(n, "precision");
  if (precision && *precision != DType::Float32 && *precision != DType::Float16)
    refuse("'{}' is not supported for attribute '{}'", nameOf(*precision), "precision");
  emitRounding(n, Role::Quantize, {grid, in[1], in[2], n.node().op}, in[0], n.output(),
               [precision, defaults](const Tensor& x, const Quantization& q) {
                 const bool half = defaults.dividesInScaleType && q.scale.type() == DType::Float16;
                 return quantizeInPrecision(x, q, precision.value_or(half ? DType::Float16 : DType::Float32));
               });
}

void lowerDequantize(NodeLowering& n, const LinearDefaults& defaults) {
  const Coded coded = codedInput(n, 0);
  Rounding rounding = roundingOf(n, coded, axisAttribute(n, "axis", defaults.axis));
  rounding.grid.blockSize = blockSizeOf(n);
  emitDequantize(n, rounding, coded.codes, n.output(), typeAttribute(n, "output_dtype"));
}

std::int64_t positiveBlockSize(NodeLowering& n, std::int64_t fallback) {
  const std::int64_t size = n.integer("block_size", fallback);
  require(size > 0, "attribute '{}' must be positive", "block_size");
  return size;
}

Grid gridOfCodes(std::optional<DType> type) {
  if (!type) refuse("the type of the codes cannot be told before running");
  const bool fits = isNarrowFloat(*type) || (isInteger(*type) && infoOf(*type).bits <= 32);
  if (!fits) refuse("codes of type {} are not supported", nameOf(*type));
  return Grid::of(*type);
}

Coded codedInput(NodeLowering& n, std::size_t first) {
  return {n.input(first), n.input(first + 1), n.optionalInput(first + 2)};
}

Rounding roundingOf(NodeLowering& n, const Coded& coded, int axis) {
  std::optional<DType> type = knownType(n.plan(), coded.codes);
  if (!type) type = typeOfZeroPoint(n.plan(), coded.zeroPoint);
  Rounding rounding{Grid::of(type.value_or(DType::Float32)), coded.scale, coded.zeroPoint, n.node().op};
  rounding.grid.axis = axis;
  return rounding;
}

SlotId dequantized(NodeLowering& n, const Coded& coded, int axis) {
  return emitDequantize(n, roundingOf(n, coded, axis), coded.codes, kNone);
}

Rounding outputRounding(NodeLowering& n, std::size_t scaleIndex, SlotId like) {
  const SlotId zeroPoint = n.optionalInput(scaleIndex + 1);
  const auto type = zeroPoint != kNone ? typeOfZeroPoint(n.plan(), zeroPoint) : knownType(n.plan(), like);
  return {gridOfCodes(type), n.input(scaleIndex), zeroPoint, n.node().op};
}

Quantization dynamicQuantizationOf(const Tensor& x) {
  float lowest = 0;
  float highest = 0;
  for (const float value : x.values<float>()) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const float scale = highest == lowest ? 1 : (highest - lowest) / 255;
  const float zero = std::rint(std::clamp(-lowest / scale, 0.0F, 255.0F));
  return {Grid::of(DType::UInt8), Tensor::scalar(scale), cast(Tensor::scalar(zero), DType::UInt8)};
}

Coded emitDynamicQuantize(NodeLowering& n, SlotId x, Coded result) {
  if (result.scale == kNone) result.scale = n.temporary();
  if (result.zeroPoint == kNone) result.zeroPoint = n.temporary();
  n.emitMany({.op = "DynamicQuantizeLinear", .role = Role::Describe}, {x}, {result.scale, result.zeroPoint},
             [](const Tensors& in) -> Tensors {
               const Quantization chosen = dynamicQuantizationOf(in[0]);
               return {chosen.scale, chosen.zeroPoint};
             });
  const Rounding rounding{Grid::of(DType::UInt8), result.scale, result.zeroPoint, n.node().op, true};
  result.codes = emitQuantize(n, rounding, x, result.codes);
  return result;
}

Operators quantizedOperators() {
  return {
      {"QuantizeLinear", 10, lowerQuantizeLinear},
      {"QuantizeLinear", 23, [](NodeLowering& n) { lowerQuantize(n, {.dividesInScaleType = true}); }},
      {"DequantizeLinear", 10, lowerDequantizeLinear},
      {"DynamicQuantizeLinear", 11,
       [](NodeLowering& n) { emitDynamicQuantize(n, n.input(), {n.output(0), n.output(1), n.output(2)}); }},
      {"FixNeuron", 1, lowerFixNeuron, "ai.onnx.contrib"},
      {"QuantizeLinear", 1, lowerVitisQuantize, "ai.onnx.contrib"},
      {"DequantizeLinear", 1, lowerVitisDequantize, "ai.onnx.contrib"},
      {"VaiQuantize", 1, lowerVitisQuantize, "ai.onnx.contrib"},
      {"VaiDeQuantize", 1, lowerVitisDequantize, "ai.onnx.contrib"},
      {"Quantizer", 1, lowerSideFileQuantizer, kOwnDomain},
      {"QuantizeLinear", 1, lowerQuantizeLinear, kMicrosoft},
      {"DequantizeLinear", 1, lowerDequantizeLinear, kMicrosoft},
      {"QLinearAdd", 1, lowerQLinearBinary<BinaryOp::Add>, kMicrosoft},
      {"QLinearMul", 1, lowerQLinearBinary<BinaryOp::Mul>, kMicrosoft},
      {"QLinearSigmoid", 1, lowerQLinearSigmoid, kMicrosoft},
      {"QLinearLeakyRelu", 1, lowerQLinearLeakyRelu, kMicrosoft},
      {"QLinearAveragePool", 1, lowerQLinearAveragePool, kMicrosoft},
      {"QLinearGlobalAveragePool", 1, lowerQLinearGlobalAveragePool, kMicrosoft},
      {"QLinearSoftmax", 1, lowerQLinearSoftmax, kMicrosoft},
      {"QLinearConcat", 1, lowerQLinearConcat, kMicrosoft},
      {"QLinearWhere", 1, lowerQLinearWhere, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
