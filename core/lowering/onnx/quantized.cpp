#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/lowering/onnx/quantized_product.h"

namespace ql::onnx_ops {
namespace {

int axisAttribute(NodeLowering& n, const std::string& name, std::int64_t fallback) {
  return static_cast<int>(std::clamp<std::int64_t>(n.integer(name, fallback), INT16_MIN, INT16_MAX));
}

std::optional<DType> typeOfZeroPoint(const Plan& plan, SlotId zeroPoint) {
  if (plan.isConstant(zeroPoint)) return plan.constant(zeroPoint).type();
  const ValueId producer = plan.isValue(zeroPoint) ? plan.graph().values[zeroPoint].producer : kNone;
  if (producer != kNone && plan.graph().nodes[producer].op == "DynamicQuantizeLinear") return DType::UInt8;
  return knownType(plan, zeroPoint);
}

Grid gridOfCodes(std::optional<DType> type) {
  if (!type) refuse("the type of the codes cannot be told before running");
  const bool fits = isNarrowFloat(*type) || (isInteger(*type) && infoOf(*type).bits <= 32);
  if (!fits) refuse("codes of type {} are not supported", nameOf(*type));
  return Grid::of(*type);
}

std::int64_t blockSizeOf(NodeLowering& n) {
  const std::int64_t size = n.integer("block_size", 0);
  require(size >= 0, "attribute '{}' must be positive", "block_size");
  return size;
}

void lowerQuantizeLinear(NodeLowering& n) {
  const Slots in = n.inputs(2, 3);
  const DType named = typeAttribute(n, "output_dtype").value_or(DType::UInt8);
  Grid grid = gridOfCodes(in[2] != kNone ? typeOfZeroPoint(n.plan(), in[2]) : named);
  grid.axis = axisAttribute(n, "axis", 1);
  grid.blockSize = blockSizeOf(n);
  if (!n.flag("saturate", true) && isFloat(grid.codeType)) {
    grid.lowest = -HUGE_VAL;
    grid.highest = HUGE_VAL;
  }
  if (typeAttribute(n, "precision").value_or(DType::Float32) != DType::Float32)
    refuse("dividing in another precision than float32 is not supported");
  emitQuantize(n, {grid, in[1], in[2], n.node().op}, in[0], n.output());
}

void lowerDequantizeLinear(NodeLowering& n) {
  const Coded coded = codedInput(n, 0);
  Rounding rounding = roundingOf(n, coded, axisAttribute(n, "axis", 1));
  rounding.grid.blockSize = blockSizeOf(n);
  emitDequantize(n, rounding, coded.codes, n.output(), typeAttribute(n, "output_dtype"));
}

Tensors scaleAndZeroPointFor(const Tensors& in) {
  float lowest = 0;
  float highest = 0;
  for (const float value : in[0].values<float>()) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const float scale = highest == lowest ? 1 : (highest - lowest) / 255;
  const float zero = std::rint(std::clamp(-lowest / scale, 0.0F, 255.0F));
  return {Tensor::scalar(scale), cast(Tensor::scalar(zero), DType::UInt8)};
}

/// Vitis AI's fake quantizer. `pos` only restates the scale.
void lowerFixNeuron(NodeLowering& n) {
  const Slots in = n.inputs(2, 3);
  n.ignore({"pos"});
  const std::string width = n.text("bit_width", "8");
  int bits = 0;
  const char* end = std::from_chars(width.data(), width.data() + width.size(), bits).ptr;
  require(end == width.data() + width.size(), "attribute '{}' is '{}', which is not a whole number",
          "bit_width", width);
  emitFakeQuantize(n, {Grid::ofBits(bits, true), in[1], in[2], "FixNeuron"}, in[0], n.output());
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
  lowerQLinearUnary(n, [&](SlotId x) { return emitAveragePool(n, layoutOf(n), x, kNone); });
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

/// Each row of `packed` holds fields of `type`, from the low bits up; the first `columns` count.
Tensor unpackRows(const Tensor& packed, DType type, std::int64_t rows, std::int64_t columns) {
  const auto bytes = packed.values<std::uint8_t>();
  const int bits = infoOf(type).bits;
  Tensor codes(type, {rows, columns});
  if (codes.size() == 0) return codes;
  const std::int64_t rowBytes = packed.size() / rows;
  if (packed.size() % rows != 0 || rowBytes < packedByteSize(type, columns))
    fail("{} bytes do not hold {} rows of {} codes of {} bits", packed.size(), rows, columns, bits);
  std::uint8_t* code = codes.mutableValues<std::uint8_t>().data();
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::uint8_t* source = bytes.data() + row * rowBytes;
    for (std::int64_t bit = 0; bit < columns * bits; bit += bits)
      *code++ = (source[bit >> 3] >> (bit & 7)) & ((1 << bits) - 1);
  }
  return codes;
}

Grid unsignedBlockedGrid(NodeLowering& n, int axis, std::int64_t blockSize) {
  const std::int64_t bits = n.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("codes of {} bits are not supported", bits);
  require(blockSize > 0, "attribute '{}' must be positive", "block_size");
  Grid grid = Grid::of(bits == 8 ? DType::UInt8 : (bits == 4 ? DType::UInt4 : DType::UInt2));
  grid.axis = axis;
  grid.blockSize = blockSize;
  return grid;
}

SlotId middleCode(NodeLowering& n, const Grid& grid) {
  return n.constant(Tensor::filled(grid.codeType, {}, (grid.highest + 1) / 2));
}

void lowerMatMulNBits(NodeLowering& n) {
  const auto depth = n.attribute<std::int64_t>("K");
  const auto columns = n.attribute<std::int64_t>("N");
  const Grid grid = unsignedBlockedGrid(n, 1, n.attribute<std::int64_t>("block_size"));
  require(elementCount({columns, depth}) > 0, "attribute '{}' must be positive", depth == 0 ? "K" : "N");
  const std::int64_t blocks = (depth - 1) / grid.blockSize + 1;
  // It permits a runtime to round the input too, and does not ask for that.
  n.ignore({"accuracy_level"});
  const DType type = grid.codeType;
  const SlotId codes = n.emit({.op = "Unpack"}, {n.input(1)}, kNone,
                              [=](const Tensors& in) { return unpackRows(in[0], type, columns, depth); });
  const SlotId scale = emitMove(n, "Reshape", {n.input(2)}, kNone,
                                [=](const Tensors& in) { return in[0].reshaped({columns, blocks}); });
  SlotId zeroPoint = middleCode(n, grid);
  if (n.optionalInput(3) != kNone) {
    zeroPoint = n.emit({.op = "Unpack"}, {n.input(3)}, kNone, [=](const Tensors& in) {
      return isFloat(in[0].type()) ? in[0].reshaped({columns, blocks})
                                   : unpackRows(in[0], type, columns, blocks);
    });
  }
  const SlotId weights = emitDequantize(n, {grid, scale, zeroPoint, n.node().op}, codes, kNone);
  emitMatMul(n, {.transposeRight = true}, n.input(), weights, n.optionalInput(5), n.output());
}

/// A uint8 table packs its codes along the last axis, and centres them when it has no zero points.
void lowerGatherBlockQuantized(NodeLowering& n) {
  Coded table{n.input(0), n.input(2), n.optionalInput(3)};
  Grid grid = unsignedBlockedGrid(n, axisAttribute(n, "quantize_axis", 1), n.integer("block_size", 128));
  const Grid stored = gridOfCodes(knownType(n.plan(), table.codes));
  if (stored.codeType == DType::UInt8) {
    const auto unpackLast = [type = grid.codeType](const Tensors& in) {
      Shape shape = in[0].shape();
      const std::int64_t columns = in[1] ? in[1].dim(-1) : in[0].dim(-1) * 8 / infoOf(type).bits;
      shape[resolveAxis(-1, shape.size())] = columns;
      return unpackRows(in[0], type, productOf(shape, 0, shape.size() - 1), columns).reshaped(shape);
    };
    table.codes = n.emit({.op = "Unpack"}, {table.codes, kNone}, kNone, unpackLast);
    table.zeroPoint = table.zeroPoint == kNone
                          ? middleCode(n, grid)
                          : n.emit({.op = "Unpack"}, {table.zeroPoint, table.scale}, kNone, unpackLast);
  } else {
    grid = {stored.codeType, stored.lowest, stored.highest, grid.tie, grid.axis, grid.blockSize};
  }
  const SlotId values =
      emitDequantize(n, {grid, table.scale, table.zeroPoint, n.node().op}, table.codes, kNone);
  emitGather(n, values, n.input(1), n.integer("gather_axis", 0), 0, n.output());
}

}  // namespace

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

Coded emitDynamicQuantize(NodeLowering& n, SlotId x, Coded result) {
  if (result.scale == kNone) result.scale = n.temporary();
  if (result.zeroPoint == kNone) result.zeroPoint = n.temporary();
  n.emitMany({.op = "DynamicQuantizeLinear", .role = Role::Describe}, {x}, {result.scale, result.zeroPoint},
             scaleAndZeroPointFor);
  const Rounding rounding{Grid::of(DType::UInt8), result.scale, result.zeroPoint, n.node().op, true};
  result.codes = emitQuantize(n, rounding, x, result.codes);
  return result;
}

Operators quantizedOperators() {
  return {
      {"QuantizeLinear", 10, lowerQuantizeLinear},
      {"DequantizeLinear", 10, lowerDequantizeLinear},
      {"DynamicQuantizeLinear", 11,
       [](NodeLowering& n) { emitDynamicQuantize(n, n.input(), {n.output(0), n.output(1), n.output(2)}); }},
      {"FixNeuron", 1, lowerFixNeuron, "ai.onnx.contrib"},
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
      {"MatMulNBits", 1, lowerMatMulNBits, kMicrosoft},
      {"GatherBlockQuantized", 1, lowerGatherBlockQuantized, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
