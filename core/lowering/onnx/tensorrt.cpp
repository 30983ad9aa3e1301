#include <cmath>

#include "core/kernels/rounding/block_extremes.h"
#include "core/kernels/rounding/quantize.h"
#include "core/lowering/onnx/quantized_product.h"
#include "core/tensor/narrow_floats.h"

/// The operators that NVIDIA's Model Optimizer exports for TensorRT.
namespace ql::onnx_ops {
namespace {

constexpr int kExponentBias = 127;

Grid blockedGrid(NodeLowering& n, DType type, std::int64_t blockSize) {
  Grid grid = Grid::of(type);
  grid.axis = axisAttribute(n, "axis", -1);
  grid.blockSize = positiveBlockSize(n, blockSize);
  return grid;
}

void requireFloat8(NodeLowering& n, const char* attribute) {
  if (const auto type = typeAttribute(n, attribute); type && type != DType::Float8E4M3FN)
    refuse("'{}' is not supported for attribute '{}'", nameOf(*type), attribute);
}

/// NVFP4 has two levels: float8 scales for the blocks, and `whole` as the scale of those.
Tensor float8BlockScales(const Tensor& x, const Grid& grid, float whole) {
  const float divisor = static_cast<float>(grid.highest) * whole;
  const auto scale = [=](auto largest) {
    return largest == 0 ? 1 : roundToNarrowFloat(largest / divisor, DType::Float8E4M3FN, true);
  };
  return mapElements(blockMagnitudes(x, grid.axis, grid.blockSize), scale).relabelled(DType::Float8E4M3FN);
}

Tensor realBlockScales(const Tensor& blockScales, float whole) {
  // A scale that underflowed gives zeros whatever the codes are, but must not be divided by.
  return mapElements(toFloat(blockScales),
                     [=](auto scale) { return std::max<float>(scale * whole, 1e-37F); });
}

void lowerFp4DynamicQuantize(NodeLowering& n) {
  const Grid grid = blockedGrid(n, DType::Float4E2M1, 16);
  requireFloat8(n, "scale_type");
  const SlotId scale = n.temporary();
  n.emitMany({.op = n.node().op, .role = Role::Describe}, n.inputs(2, 2), {n.output(1), scale},
             [grid](const Tensors& in) -> Tensors {
               const auto whole = static_cast<float>(in[1].item());
               const Tensor blockScales = float8BlockScales(in[0], grid, whole);
               return {blockScales, realBlockScales(blockScales, whole)};
             });
  emitQuantize(n, {grid, scale, kNone, n.node().op}, n.input(), n.output());
}

/// A placeholder stands for what the exporter's last pass does to the weights.
void emitPlaceholder(NodeLowering& n, const Grid& grid, Function scales) {
  const SlotId scale =
      n.emit({.op = n.node().op, .role = Role::Describe}, {n.input()}, kNone, std::move(scales));
  emitRounding(n, Role::FakeQuantize, {grid, scale, kNone, n.node().op}, n.input(), n.output(),
               [](const Tensor& x, const Quantization& q) { return cast(fakeQuantize(x, q), x.type()); });
}

void lowerFp4Placeholder(NodeLowering& n) {
  const Grid grid = blockedGrid(n, DType::Float4E2M1, 16);
  emitPlaceholder(n, grid, [grid](const Tensors& in) {
    const double largest = blockMagnitudes(reshape(in[0], {-1}), 0, INT64_MAX).item();
    const auto whole = static_cast<float>(largest / (grid.highest * infoOf(DType::Float8E4M3FN).highest));
    return realBlockScales(float8BlockScales(in[0], grid, whole), whole);
  });
}

/// The power of two is rounded up, so that nothing saturates. Quark's MX rounds it down.
Tensor mxScales(const Tensor& x, const Grid& grid) {
  return mapElements(blockMagnitudes(x, grid.axis, grid.blockSize), [&](auto largest) {
    return std::exp2(std::ceil(std::max<double>(std::log2(largest / grid.highest), -kExponentBias)));
  });
}

void lowerMxDynamicQuantize(NodeLowering& n) {
  const Grid grid = blockedGrid(n, DType::Float8E4M3FN, 32);
  requireFloat8(n, "output_dtype");
  const SlotId scale = n.temporary();
  n.emitMany({.op = n.node().op, .role = Role::Describe}, {n.input()}, {n.output(1), scale},
             [grid](const Tensors& in) -> Tensors {
               const Tensor scales = mxScales(in[0], grid);
               const auto biased = [](auto power) { return std::ilogb(power) + kExponentBias; };
               return {cast(mapElements(scales, biased), DType::UInt8), scales};
             });
  emitQuantize(n, {grid, scale, kNone, n.node().op}, n.input(), n.output());
}

void lowerMxDequantize(NodeLowering& n) {
  const Grid grid = blockedGrid(n, DType::Float8E4M3FN, 32);
  const std::optional<DType> result = typeAttribute(n, "output_dtype");
  const std::optional<DType> scaleType = knownType(n.plan(), n.input(1));
  if (n.plan().isConstant(n.input(1)) && scaleType != DType::UInt8 && scaleType != DType::Float8E8M0)
    return emitPlaceholder(n, grid, [grid](const Tensors& in) { return mxScales(in[0], grid); });
  const SlotId scale =
      n.emit({.op = "Pow", .role = Role::Describe}, {n.input(1)}, kNone, [](const Tensors& in) {
        if (isFloat(in[0].type())) return toFloat(in[0]);
        return mapElements(toFloat(in[0]), [](auto biased) { return std::exp2(biased - kExponentBias); });
      });
  emitDequantize(n, {grid, scale, kNone, n.node().op}, n.input(), n.output(), result);
}

}  // namespace

Operators tensorRtOperators() {
  using N = NodeLowering;
  constexpr const char* kDomain = "trt";
  return {
      {"TRT_FP8QuantizeLinear", 1, [](N& n) { lowerQuantize(n, {.codes = DType::Float8E4M3FN, .axis = 0}); },
       kDomain},
      {"TRT_FP8DequantizeLinear", 1, [](N& n) { lowerDequantize(n, {.axis = 0}); }, kDomain},
      {"TRT_INT4QuantizeLinear", 1, [](N& n) { lowerQuantize(n, {.codes = DType::Int4, .axis = 0}); },
       kDomain},
      {"TRT_INT4DequantizeLinear", 1, [](N& n) { lowerDequantize(n, {.axis = 0}); }, kDomain},
      {"TRT_FP4DynamicQuantize", 1, lowerFp4DynamicQuantize, kDomain},
      {"TRT_FP4QDQ", 1, lowerFp4Placeholder, kDomain},
      {"TRT_MXFP8DynamicQuantize", 1, lowerMxDynamicQuantize, kDomain},
      {"TRT_MXFP8DequantizeLinear", 1, lowerMxDequantize, kDomain},
  };
}

}  // namespace ql::onnx_ops
