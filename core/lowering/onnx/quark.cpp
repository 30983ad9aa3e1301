#include <algorithm>
#include <cmath>

#include "core/kernels/rounding/block_extremes.h"
#include "core/kernels/rounding/quantize.h"
#include "core/kernels/rounding/rounding_modes.h"
#include "core/lowering/onnx/quantized_product.h"

/// AMD Quark's operators: Q/DQ of wider types, block floating point, and MX.
namespace ql::onnx_ops {
namespace {

/// Keeps the scale of a block of zeros a normal number.
constexpr int kLowestSharedExponent = -100;

RoundingMode quarkRoundingMode(NodeLowering& n) {
  const std::int64_t mode = n.integer("rounding_mode", 0);
  require(mode >= 0 && mode <= 2, "attribute '{}' is out of range", "rounding_mode");
  return std::array{RoundingMode::TiesAway, RoundingMode::TiesUp, RoundingMode::TiesToEven}.at(mode);
}

/// The power of two at or below each block's largest magnitude.
Tensor sharedPowers(const Tensor& x, int axis, std::int64_t blockSize) {
  return mapElements(blockMagnitudes(x, axis, blockSize), [](auto largest) {
    return std::ldexp(
        1.0F, largest > 0 ? std::max(std::ilogb(largest), kLowestSharedExponent) : kLowestSharedExponent);
  });
}

Tensor times(const Tensor& x, float factor) { return binary(BinaryOp::Mul, x, Tensor::scalar(factor)); }

/// A rounding whose blocks take their scales from their own values.
struct SharedExponent {
  Grid grid;
  bool throughBFloat16 = false;
  std::function<Tensor(const Tensor& x, int axis)> scales;
  std::function<float(float)> code;
};

/// A list has its blocks along its only axis, whatever the node says. A single value is not rounded.
void emitSharedExponent(NodeLowering& n, SharedExponent rule) {
  const SlotId input = n.input();
  const bool isList = n.plan().isConstant(input) && n.plan().constant(input).rank() == 1;
  const int axis = axisAttribute(n, "axis", 1);
  rule.grid.axis = isList ? 0 : axis;
  const auto prepared = [narrow = rule.throughBFloat16](const Tensor& x) {
    return toFloat(narrow ? cast(x, DType::BFloat16) : x);
  };
  const SlotId scale =
      n.emit({.op = n.node().op, .role = Role::Describe}, {input}, kNone, [=](const Tensors& in) {
        return in[0].size() == 1 ? Tensor::scalar(1.0F)
                                 : rule.scales(prepared(in[0]), in[0].rank() == 1 ? 0 : axis);
      });
  emitRounding(n, Role::FakeQuantize, {rule.grid, scale, kNone, n.node().op}, input, n.output(),
               [=](const Tensor& x, Quantization q) {
                 if (x.size() == 1) return cast(prepared(x), x.type());
                 if (x.rank() == 1) q.grid.axis = 0;
                 const auto code = [&](auto value) {
                   return std::isfinite(value) ? rule.code(static_cast<float>(value)) : value;
                 };
                 return cast(dequantize(mapElements(toUnroundedCodes(prepared(x), q), code), q), x.type());
               });
}

std::function<float(float)> wholeCodes(const Grid& grid, RoundingMode mode) {
  return [=](float value) {
    return static_cast<float>(std::clamp<double>(roundAs(mode, value), grid.lowest, grid.highest));
  };
}

/// Each sub-block may lower the exponent of its block a little, as in MX9, MX6 and MX4.
void useSubBlocks(NodeLowering& n, SharedExponent& rule, float step) {
  const std::int64_t block = rule.grid.blockSize;
  const std::int64_t part = n.integer("sub_block_size", 2);
  const std::int64_t shiftBits = n.integer("sub_block_shift_bits", 1);
  require(part > 0 && block % part == 0, "attribute '{}' is out of range", "sub_block_size");
  require(shiftBits >= 0 && shiftBits <= 6, "attribute '{}' is out of range", "sub_block_shift_bits");
  rule.grid.blockSize = part;
  rule.scales = [=](const Tensor& x, int axis) {
    const Tensor own = sharedPowers(x, axis, part);
    const Tensor blockOfPart = binary(BinaryOp::Div, countingUp(own.dim(axis)), Tensor::scalar(block / part));
    const Tensor least = times(gather(sharedPowers(x, axis, block), blockOfPart, axis),
                               std::ldexp(1.0F, 1 - (1 << shiftBits)));
    return times(binary(BinaryOp::Max, own, least), step);
  };
}

/// As AMD's compiler does it: the exponent goes up by one where a code would not fit eight bits.
void raiseInsteadOfClamping(SharedExponent& rule, float step, RoundingMode mode) {
  rule.code = [mode](float value) { return roundAs(mode, value); };
  rule.scales = [=, block = rule.grid.blockSize](const Tensor& x, int axis) {
    Tensor scales = times(sharedPowers(x, axis, block), step);
    const Tensor highest = blockMaxima(x, axis, block);
    const Tensor lowest = times(blockMaxima(times(x, -1), axis, block), -1);
    const auto values = scales.mutableValues<float>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (roundAs(mode, highest.values<float>()[i] / values[i]) > INT8_MAX ||
          roundAs(mode, lowest.values<float>()[i] / values[i]) < INT8_MIN)
        values[i] *= 2;
    }
    return scales;
  };
}

void lowerBlockFloat(NodeLowering& n) {
  constexpr int kExponentBits = 8;
  const std::int64_t width = n.integer("bit_width", 16);
  require(width >= kExponentBits + 2 && width <= 32, "attribute '{}' is out of range", "bit_width");
  const int codeBits = static_cast<int>(width) - kExponentBits;
  const float step = std::ldexp(1.0F, 2 - codeBits);
  const RoundingMode mode = quarkRoundingMode(n);
  SharedExponent rule{Grid::ofBits(codeBits, true), n.flag("convert_to_bfloat_before_bfp")};
  rule.grid.lowest = -rule.grid.highest;
  rule.grid.tie = tieOf(mode);
  rule.grid.blockSize = positiveBlockSize(n, 8);
  rule.code = wholeCodes(rule.grid, mode);
  rule.scales = [step, block = rule.grid.blockSize](const Tensor& x, int axis) {
    return times(sharedPowers(x, axis, block), step);
  };
  n.ignore({"sub_block_size", "sub_block_shift_bits"});
  const bool asCompiler = n.flag("use_compiler_version_cpu_kernel");
  if (choiceIndex(n, "bfp_method", {"to_bfp", "to_bfp_prime"}) == 1) {
    useSubBlocks(n, rule, step);
  } else if (asCompiler) {
    raiseInsteadOfClamping(rule, step, mode);
  }
  emitSharedExponent(n, std::move(rule));
}

void lowerMicroscaling(NodeLowering& n) {
  constexpr std::array kFloats{SmallFloat{2, -14, 57344}, SmallFloat{3, -6, 448}, SmallFloat{2, -2, 28},
                               SmallFloat{3, 0, 7.5}, SmallFloat{1, 0, 6}};
  const std::size_t element =
      choiceIndex(n, "element_dtype", {"int8", "fp8_e5m2", "fp8_e4m3", "fp6_e3m2", "fp6_e2m3", "fp4_e2m1"});
  choiceIndex(n, "scale_dtype", {"e8m0"});
  const RoundingMode mode = quarkRoundingMode(n);
  SharedExponent rule{.grid = {.tie = tieOf(mode)}, .code = wholeCodes({}, mode)};
  if (element > 0) {
    const SmallFloat format = kFloats.at(element - 1);
    rule.grid = format.grid();
    rule.code = [format](float value) {
      return std::clamp(format.rounded(value), -format.largest, format.largest);
    };
  }
  rule.grid.blockSize = positiveBlockSize(n, 32);
  rule.scales = [grid = rule.grid](const Tensor& x, int axis) {
    return times(sharedPowers(x, axis, grid.blockSize), std::ldexp(1.0F, -std::ilogb(grid.highest)));
  };
  emitSharedExponent(n, std::move(rule));
}

void lowerExtendedQuantize(NodeLowering& n) { lowerQuantize(n, {.axis = 0, .saturate = false}); }
void lowerExtendedDequantize(NodeLowering& n) { lowerDequantize(n, {.axis = 0}); }

}  // namespace

Operators quarkOperators() {
  constexpr const char* kQuark = "com.amd.quark";
  constexpr const char* kVitis = "com.vai.quantize";
  return {
      {"ExtendedQuantizeLinear", 1, lowerExtendedQuantize, kQuark},
      {"ExtendedDequantizeLinear", 1, lowerExtendedDequantize, kQuark},
      {"BFPQuantizeDequantize", 1, lowerBlockFloat, kQuark},
      {"MXQuantizeDequantize", 1, lowerMicroscaling, kQuark},
      {"VitisQuantizeLinear", 1, lowerExtendedQuantize, kVitis},
      {"VitisDequantizeLinear", 1, lowerExtendedDequantize, kVitis},
      {"BFPFixNeuron", 1, lowerBlockFloat, kVitis},
      {"MXFixNeuron", 1, lowerMicroscaling, kVitis},
  };
}

}  // namespace ql::onnx_ops
