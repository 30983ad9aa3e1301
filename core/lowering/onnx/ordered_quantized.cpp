#include <cmath>

#include "core/kernels/products/attention.h"
#include "core/lowering/onnx/attention_masks.h"
#include "core/lowering/onnx/quantized_product.h"

/// The QOrdered operators, which ONNX Runtime's transformer optimizer makes of symmetric int8 Q/DQ groups.
namespace ql::onnx_ops {
namespace {

/// cuBLASLt's numbers. The optimizer writes no others, and ONNX Runtime runs no others.
enum class Order : std::uint8_t { ByColumn, ByRow };

void requireOrder(NodeLowering& n, std::initializer_list<const char*> names, Order order) {
  for (const char* name : names) {
    const std::int64_t given = n.integer(name, static_cast<int>(Order::ByRow));
    if (given != static_cast<int>(order)) refuse("'{}' is not supported for attribute '{}'", given, name);
  }
}

Rounding symmetricBytes(NodeLowering& n, std::size_t scaleIndex) {
  Rounding rounding{Grid::of(DType::Int8), n.input(scaleIndex), kNone, n.node().op};
  rounding.grid.axis = -1;
  return rounding;
}

/// Input `index` holds codes, and the next one their scale.
SlotId realInput(NodeLowering& n, std::size_t index) {
  return emitDequantize(n, symmetricBytes(n, index + 1), n.input(index), kNone);
}

/// The matrix has its usual shape, but its values are stored column by column.
SlotId realWeights(NodeLowering& n, std::size_t index, std::size_t scaleIndex) {
  const SlotId codes = emitMove(n, "Transpose", {n.input(index)}, kNone, [](const Tensors& in) {
    requireRank(in[0], 2);
    return transpose(in[0].reshaped({in[0].dim(1), in[0].dim(0)}), {1, 0});
  });
  return emitDequantize(n, symmetricBytes(n, scaleIndex), codes, kNone);
}

SlotId roundedInside(NodeLowering& n, SlotId x, std::size_t scaleIndex) {
  Rounding rounding = symmetricBytes(n, scaleIndex);
  rounding.insideOperator = true;
  return emitFakeQuantize(n, rounding, x, kNone);
}

void lowerOrderedGelu(NodeLowering& n) {
  requireOrder(n, {"order_X", "order_Y"}, Order::ByRow);
  emitQuantize(n, symmetricBytes(n, 2), emitUnary(n, UnaryOp::Gelu, realInput(n, 0), kNone), n.output());
}

void lowerOrderedLayerNormalization(NodeLowering& n) {
  requireOrder(n, {"order_X", "order_Y"}, Order::ByRow);
  if (const std::int64_t axis = n.integer("axis", -1); axis != -1)
    refuse("'{}' is not supported for attribute '{}'", axis, "axis");
  const SlotId result = emitLayerNorm(n, {realInput(n, 0), n.input(2), n.optionalInput(3)},
                                      n.real("epsilon", 1e-5F), true, kNone);
  emitQuantize(n, symmetricBytes(n, 4), result, n.output());
}

void lowerOrderedMatMul(NodeLowering& n) {
  requireOrder(n, {"order_A", "order_Y"}, Order::ByRow);
  requireOrder(n, {"order_B"}, Order::ByColumn);
  const SlotId x = realInput(n, 0);
  SlotId result = emitMatMul(n, {}, x, realWeights(n, 2, 3), n.optionalInput(5), kNone);
  if (n.optionalInput(6) != kNone) result = emitBinary(n, BinaryOp::Add, result, realInput(n, 6), kNone);
  emitQuantize(n, symmetricBytes(n, 4), result, n.output());
}

void lowerOrderedAttention(NodeLowering& n) {
  // The first four are each the start of three inputs: for queries, keys and values.
  enum Input : std::uint8_t {
    ProjectionScales = 2,
    Weights = 5,
    WeightScales = 8,
    Biases = 11,
    ScoreScale = 14,
    ProbabilityScale,
    ResultScale,
    Mask
  };
  requireOrder(n, {"order_input", "order_output"}, Order::ByRow);
  requireOrder(n, {"order_weight"}, Order::ByColumn);
  if (n.flag("unidirectional")) refuse("attribute '{}' is not supported", "unidirectional");
  n.ignore({"qkv_hidden_sizes"});  // The weights' shapes say the same.
  const auto heads = n.attribute<std::int64_t>("num_heads");
  const SlotId x = realInput(n, 0);
  Slots parts;
  for (std::size_t part = 0; part < 3; ++part) {
    const SlotId weights = realWeights(n, Weights + part, WeightScales + part);
    parts.push_back(roundedInside(n, emitMatMul(n, {}, x, weights, n.input(Biases + part), kNone),
                                  ProjectionScales + part));
  }
  // The scores are rounded before they are divided by the root of a head's size.
  const SlotId scores = n.emit({.op = "MatMul"}, {parts[0], parts[1]}, kNone, [heads](const Tensors& in) {
    return attentionScores(splitHeads(in[0], heads), splitHeads(in[1], heads), 1);
  });
  const SlotId size =
      n.emit({.op = "Shape", .role = Role::Describe}, {parts[0]}, kNone,
             [heads](const Tensors& in) { return Tensor::scalar(splitHeads(in[0], heads).dim(3)); });
  const auto softmaxOverKeys = [](const Tensors& in) {
    const Tensor scaled = scaleAndShift(in[0], Tensor::scalar(1 / std::sqrt(in[1].item())), {});
    if (!in[2]) return attentionWeights(scaled);
    if (in[2].rank() != 2) refuse("a mask of shape {} is not supported", formatShape(in[2].shape()));
    return attentionWeights(hideKeys(scaled, unsqueeze(in[2], {1, 2})));
  };
  const SlotId probabilities =
      n.emit({.op = "Softmax"}, {roundedInside(n, scores, ScoreScale), size, n.optionalInput(Mask)}, kNone,
             softmaxOverKeys);
  const SlotId result =
      n.emit({.op = "MatMul"}, {roundedInside(n, probabilities, ProbabilityScale), parts[2]}, kNone,
             [heads](const Tensors& in) { return mergeHeads(attend(in[0], splitHeads(in[1], heads))); });
  emitQuantize(n, symmetricBytes(n, ResultScale), result, n.output());
}

}  // namespace

Operators orderedQuantizedOperators() {
  return {
      {"QOrderedAttention", 1, lowerOrderedAttention, kMicrosoft},
      {"QOrderedGelu", 1, lowerOrderedGelu, kMicrosoft},
      {"QOrderedLayerNormalization", 1, lowerOrderedLayerNormalization, kMicrosoft},
      {"QOrderedMatMul", 1, lowerOrderedMatMul, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
