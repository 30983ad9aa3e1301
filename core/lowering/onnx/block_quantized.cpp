#include "core/lowering/onnx/quantized_product.h"

/// Weights of a few bits, packed into bytes, with a scale for each block.
namespace ql::onnx_ops {
namespace {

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
  Grid grid = unsignedBlockedGrid(n, 1, n.attribute<std::int64_t>("block_size"));
  require(elementCount({columns, depth}) > 0, "attribute '{}' must be positive", depth == 0 ? "K" : "N");
  const std::int64_t blocks = (depth - 1) / grid.blockSize + 1;
  // It permits a runtime to round the input too, and does not ask for that.
  n.ignore({"accuracy_level"});
  if (n.flag("weight_prepacked")) refuse("attribute '{}' is not supported", "weight_prepacked");
  const DType type = grid.codeType;
  const SlotId codes = n.emit({.op = "Unpack"}, {n.input(1)}, kNone,
                              [=](const Tensors& in) { return unpackRows(in[0], type, columns, depth); });
  SlotId scale = emitMove(n, "Reshape", {n.input(2)}, kNone,
                          [=](const Tensors& in) { return in[0].reshaped({columns, blocks}); });
  SlotId zeroPoint = middleCode(n, grid);
  if (n.optionalInput(3) != kNone) {
    zeroPoint = n.emit({.op = "Unpack"}, {n.input(3)}, kNone, [=](const Tensors& in) {
      return isFloat(in[0].type()) ? in[0].reshaped({columns, blocks})
                                   : unpackRows(in[0], type, columns, blocks);
    });
  }
  // GPTQ's activation order: each column names its block.
  if (const SlotId blockOfColumn = n.optionalInput(4); blockOfColumn != kNone) {
    const auto perColumn = [&](SlotId perBlock) {
      return n.emit({.op = "Gather", .role = Role::Describe}, {perBlock, blockOfColumn}, kNone,
                    [depth](const Tensors& in) {
                      return in[0].rank() == 0 ? in[0] : gather(in[0], sliceAxis(in[1], 0, 0, depth), 1);
                    });
    };
    scale = perColumn(scale);
    zeroPoint = perColumn(zeroPoint);
    grid.blockSize = 1;
  }
  const SlotId weights = emitDequantize(n, {grid, scale, zeroPoint, n.node().op}, codes, kNone);
  emitMatMul(n, {.transposeRight = true}, n.input(), weights, n.optionalInput(5), n.output());
}

/// A table of narrow floats may have one block for a whole axis, and scales that broadcast along the others.
SlotId emitFloatTable(NodeLowering& n, Grid grid) {
  const Shape shape = n.plan().constant(n.input(0)).shape();
  grid.axis = resolveAxis(axisAttribute(n, "quantize_axis", 1), shape.size());
  grid.blockSize = n.integer("block_size", 128);
  require(grid.blockSize >= 0, "attribute '{}' must be positive", "block_size");
  if (grid.blockSize == 0) grid.blockSize = shape[grid.axis];
  n.ignore({"bits"});
  const SlotId scale = emitMove(n, "Expand", {n.input(2)}, kNone, [shape, grid](const Tensors& in) {
    Shape blocks = shape;
    blocks[grid.axis] = in[0].dim(grid.axis);
    return in[0].size() == 1 ? in[0] : broadcastTo(in[0], blocks);
  });
  return emitDequantize(n, {grid, scale, kNone, n.node().op}, n.input(0), kNone);
}

/// A uint8 table packs its codes along the last axis, and centres them when it has no zero points.
void lowerGatherBlockQuantized(NodeLowering& n) {
  const Grid stored = gridOfCodes(knownType(n.plan(), n.input(0)));
  if (isFloat(stored.codeType)) {
    emitGather(n, emitFloatTable(n, stored), n.input(1), n.integer("gather_axis", 0), 0, n.output());
    return;
  }
  Coded table{n.input(0), n.input(2), n.optionalInput(3)};
  Grid grid = unsignedBlockedGrid(n, axisAttribute(n, "quantize_axis", 1), n.integer("block_size", 128));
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

/// The sixteen values of bitsandbytes' FP4 and NF4, as shares of a block's largest magnitude.
constexpr std::array<std::array<float, 16>, 2> kCodeBooks{{
    {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F, 0, -1.0F / 192, -2.0F / 3, -1, -1.0F / 3,
     -0.5F, -1.0F / 6, -0.25F},
    {-1, -0.69619280F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.09105004F, 0, 0.07958030F,
     0.16093020F, 0.24611230F, 0.33791524F, 0.44070983F, 0.56261700F, 0.72295684F, 1},
}};

/// The code books are stretched to the range of float4, the nearest grid that a Rounding can name.
void lowerMatMulBnb4(NodeLowering& n) {
  const Shape shape{n.attribute<std::int64_t>("N"), n.attribute<std::int64_t>("K")};
  const auto book = n.attribute<std::int64_t>("quant_type");
  require(book == 0 || book == 1, "attribute '{}' is out of range", "quant_type");
  if (!n.flag("transB", true)) refuse("'{}' is not supported for attribute '{}'", 0, "transB");
  n.ignore({"training_mode"});
  Grid grid = Grid::of(DType::Float4E2M1);
  grid.axis = 1;
  grid.blockSize = n.attribute<std::int64_t>("block_size");
  require(grid.blockSize > 0, "attribute '{}' must be positive", "block_size");
  // Blocks run on from one row into the next where they do not divide it.
  const Shape blocked = shape[1] % grid.blockSize == 0 ? shape : Shape{1, elementCount(shape)};
  const auto stretch = static_cast<float>(grid.highest);
  const SlotId codes = n.emit({.op = "Unpack"}, {n.input(1)}, kNone, [=](const Tensors& in) {
    const auto bytes = in[0].values<std::uint8_t>();
    require(bytes.size() == packedByteSize(DType::UInt4, elementCount(blocked)),
            "{} bytes do not hold {} rows of {} codes of {} bits", bytes.size(), shape[0], shape[1], 4);
    Tensor result(DType::Float32, blocked);
    const auto values = result.mutableValues<float>();
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = stretch * kCodeBooks[book][i % 2 == 0 ? bytes[i / 2] >> 4 : bytes[i / 2] & 15];
    return result;
  });
  const SlotId scale =
      n.emit({.op = "Div", .role = Role::Describe}, {n.input(2)}, kNone, [=](const Tensors& in) {
        return reshape(binary(BinaryOp::Div, toFloat(in[0]), Tensor::scalar(stretch)), {blocked[0], -1});
      });
  const Rounding rounding{grid, scale, kNone, book == 0 ? "MatMulBnb4 (FP4)" : "MatMulBnb4 (NF4)"};
  SlotId weights = emitDequantize(n, rounding, codes, kNone, knownType(n.plan(), n.input(2)));
  if (blocked != shape)
    weights = emitMove(n, "Reshape", {weights}, kNone,
                       [shape](const Tensors& in) { return in[0].reshaped(shape); });
  emitMatMul(n, {.transposeRight = true}, n.input(), weights, kNone, n.output());
}

}  // namespace

Operators blockQuantizedOperators() {
  return {
      {"MatMulNBits", 1, lowerMatMulNBits, kMicrosoft},
      {"MatMulBnb4", 1, lowerMatMulBnb4, kMicrosoft},
      {"GatherBlockQuantized", 1, lowerGatherBlockQuantized, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
