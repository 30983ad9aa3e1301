#include "core/lowering/decoder/lower_decoder.h"

#include <algorithm>

#include "core/kernels/moving/movement.h"
#include "core/kernels/products/attention.h"
#include "core/kernels/products/decoder.h"
#include "core/lowering/canonical_steps.h"

namespace ql {
namespace {

Grid gridOfCodesNamed(const std::string& name, int bits) {
  return name == nameOf(DType::Float8E4M3FN) ? Grid::of(DType::Float8E4M3FN)
                                             : Grid::ofBits(bits, !name.starts_with('u'));
}

/// Packed weights hold their own scales, and whatever reads them decodes the rows that it needs.
void lowerPackedWeights(NodeLowering& n) {
  Grid grid = gridOfCodesNamed(n.attribute<std::string>("codes"),
                               static_cast<int>(n.attribute<std::int64_t>("bits")));
  grid.axis = 1;
  grid.blockSize = n.attribute<std::int64_t>("block_size");
  n.emit({.op = "DequantizeLinear",
          .role = Role::Dequantize,
          .grid = grid,
          .spelling = n.attribute<std::string>("type")},
         {n.input(), kNone, kNone}, n.output(), [](const Tensors& in) { return in[0]; });
}

/// As compressed-tensors has it: the largest magnitude of a block is half the span of the codes.
Tensor scalesOfBlocks(const Tensor& x, const Grid& grid) {
  const Tensor blocks = reshape(unary(UnaryOp::Abs, x), {x.dim(0), x.dim(1), -1, grid.blockSize});
  const auto halfSpan = static_cast<float>((grid.highest - grid.lowest) / 2);
  return mapElements(reduce(ReduceOp::Max, blocks, {3}, false),
                     [halfSpan](auto largest) { return largest == 0 ? 1 : largest / halfSpan; });
}

SlotId roundedInputOf(NodeLowering& n) {
  if (!n.has("input_codes")) return n.input();
  Rounding rounding{gridOfCodesNamed(n.attribute<std::string>("input_codes"), 8), n.optionalInput(3),
                    n.optionalInput(4), "compressed-tensors", /*insideOperator=*/true};
  const auto blockSize = n.attribute<std::int64_t>("input_block_size");
  if (rounding.scale == kNone) {
    rounding.grid.axis = 2;
    rounding.grid.blockSize = blockSize;
    rounding.scale =
        n.emit({.op = "ReduceMax", .role = Role::Describe}, {n.input()}, kNone,
               [grid = rounding.grid](const Tensors& in) { return scalesOfBlocks(in[0], grid); });
  }
  return emitFakeQuantize(n, rounding, n.input(), kNone);
}

void lowerLinear(NodeLowering& n) {
  emitMatMul(n, {.transposeRight = true}, roundedInputOf(n), n.input(1), n.optionalInput(2), n.output());
}

void emitOverChannels(NodeLowering& n, std::size_t inputs, Function function) {
  n.emit({.op = n.node().op, .channelAxis = -1}, n.inputs(inputs, inputs), n.output(), std::move(function));
}

void lowerRunNorm(NodeLowering& n) {
  emitOverChannels(n, 2, [epsilon = n.attribute<double>("epsilon")](const Tensors& in) {
    return normalizeRuns(in[0], in[1], epsilon);
  });
}

void lowerRotation(NodeLowering& n) {
  emitOverChannels(
      n, 2,
      [heads = n.attribute<std::int64_t>("heads"), magnitude = n.attribute<double>("magnitude")](
          const Tensors& in) { return rotateByPosition(in[0], heads, in[1].toDoubles(), magnitude); });
}

void lowerCausalAttention(NodeLowering& n) {
  const CausalAttention options{n.attribute<std::int64_t>("heads"), n.attribute<std::int64_t>("key_heads"),
                                n.attribute<double>("scale"), n.attribute<std::int64_t>("window")};
  emitOverChannels(n, 3,
                   [options](const Tensors& in) { return attendCausally(in[0], in[1], in[2], options); });
}

void lowerGate(NodeLowering& n) {
  emitOverChannels(
      n, 2, [gelu = n.node().op == "GeGLU"](const Tensors& in) { return applyGate(in[0], in[1], gelu); });
}

void lowerSoftCap(NodeLowering& n) {
  emitOverChannels(n, 1,
                   [cap = n.attribute<double>("cap")](const Tensors& in) { return softCap(in[0], cap); });
}

}  // namespace

std::shared_ptr<const Plan> lowerDecoder(const Model& model) {
  using N = NodeLowering;
  static const std::map<std::string, void (*)(N&)> kOperators{
      {"Add", [](N& n) { emitBinary(n, BinaryOp::Add, n.input(), n.input(1), n.output()); }},
      {"CausalAttention", lowerCausalAttention},
      {"Dequantize", lowerPackedWeights},
      {"Gather", [](N& n) { emitGather(n, n.input(), n.input(1), 0, 0, n.output()); }},
      {"GeGLU", lowerGate},
      {"MatMul", lowerLinear},
      {"Mul", [](N& n) { emitBinary(n, BinaryOp::Mul, n.input(), n.input(1), n.output()); }},
      {"RMSNormalization", lowerRunNorm},
      {"RotaryEmbedding", lowerRotation},
      {"SoftCap", lowerSoftCap},
      {"SwiGLU", lowerGate},
  };
  return lowerGraph(model.graph, [](N& n) {
    if (n.has("refusal")) throw Unsupported(n.attribute<std::string>("refusal"));
    kOperators.at(n.node().op)(n);
  });
}

}  // namespace ql
