#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/kernels/rounding/quantize.h"
#include "core/kernels/rounding/rounding_modes.h"
#include "core/lowering/onnx/quantized_product.h"

/// QONNX's quantizers, as Brevitas and QKeras export them: float in and out, with parameters that broadcast.
namespace ql::onnx_ops {
namespace {

RoundingMode qonnxRoundingMode(NodeLowering& n, const char* fallback) {
  using enum RoundingMode;
  static const std::map<std::string, RoundingMode> modes{
      {"ROUND", TiesToEven}, {"HALF_EVEN", TiesToEven}, {"HALF_UP", TiesAway}, {"HALF_DOWN", TiesTowardZero},
      {"CEIL", Up},          {"FLOOR", Down},           {"UP", AwayFromZero},  {"DOWN", TowardZero}};
  std::string name = n.text("rounding_mode", fallback);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  if (!modes.contains(name)) refuse("'{}' is not supported for attribute '{}'", name, "rounding_mode");
  return modes.at(name);
}

/// An input that gives a width or an exponent.
int smallNumberInput(NodeLowering& n, std::size_t index) {
  const double number = n.plan().constant(n.input(index)).item();
  if (number != std::rint(number) || std::abs(number) > 255)
    refuse("input {} is {}, where a small whole number is expected", index, number);
  return static_cast<int>(number);
}

Grid qonnxGrid(NodeLowering& n, int bits, bool narrowByDefault) {
  const bool isSigned = n.flag("signed", true);
  Grid grid = Grid::ofBits(bits, isSigned);
  if (n.flag("narrow", narrowByDefault)) isSigned ? ++grid.lowest : --grid.highest;
  return grid;
}

/// Says as a Rounding how a scale and a zero point broadcast over the node's first input.
Rounding broadcastRounding(NodeLowering& n, Grid grid, SlotId scale, SlotId zeroPoint) {
  const Plan& plan = n.plan();
  const auto spread = [&](const Slots& like, const std::function<Tensor(const Tensors&)>& function) {
    const auto one = [&](SlotId parameter) -> SlotId {
      Slots operands{parameter};
      operands.insert(operands.end(), like.begin(), like.end());
      return parameter == kNone ? kNone
                                : n.emit({.op = "Expand", .role = Role::Describe}, operands, kNone, function);
    };
    return Rounding{grid, one(scale), one(zeroPoint), n.node().op};
  };
  if (plan.isConstant(scale) && (zeroPoint == kNone || plan.isConstant(zeroPoint))) {
    const Shape shape = broadcastShapes(plan.constant(scale).shape(), plan.constant(zeroPoint).shape());
    const std::int64_t count = elementCount(shape);
    if (const auto along = std::ranges::find(shape, count); count == 1 || along != shape.end()) {
      grid.axis = count == 1 ? 0 : static_cast<int>(along - shape.end());
      return spread({}, [=](const Tensors& in) {
        return broadcastTo(in[0], shape).reshaped(count == 1 ? Shape{} : Shape{count});
      });
    }
    // Groups of weights: one scale for all of the last axis.
    if (const Tensor x = plan.isConstant(n.input()) ? plan.constant(n.input()) : Tensor();
        x && shape.back() == 1 && count * x.dim(-1) == x.size()) {
      grid.axis = -1;
      grid.blockSize = x.dim(-1);
      return spread({}, [=](const Tensors& in) { return broadcastTo(in[0], shape); });
    }
  }
  grid.axis = -1;
  grid.blockSize = 1;
  return spread({n.input()}, [](const Tensors& in) { return broadcastTo(in[0], in[1].shape()); });
}

SlotId emitParameter(NodeLowering& n, SlotId given, float factor, float shift) {
  return n.emit({.op = "Mul", .role = Role::Describe}, {given}, kNone, [=](const Tensors& in) {
    return mapElements(toFloat(in[0]), [=](auto value) { return value * factor + shift; });
  });
}

/// Codes of -1 and 1 are codes of 0 and 1 under twice the scale.
void emitSigns(NodeLowering& n, SlotId scale, SlotId zeroPoint) {
  Grid grid = Grid::ofBits(1, false);
  grid.tie = Tie::Up;
  const Rounding rounding =
      broadcastRounding(n, grid, emitParameter(n, scale, 2, 0), emitParameter(n, zeroPoint, 0.5F, 0.5F));
  emitRounding(n, Role::FakeQuantize, rounding, n.input(), n.output(),
               [](const Tensor& x, const Quantization& q) {
                 const Tensor shift = binary(BinaryOp::Sub, q.zeroPoint, Tensor::scalar(0.5F));
                 const Tensor sides = toUnroundedCodes(x, {q.grid, q.scale, shift});
                 return dequantize(mapElements(sides, [](auto side) { return side >= 0 ? 1 : 0; }), q);
               });
}

Tensor clampedAndRounded(const Tensor& codes, const Grid& grid, RoundingMode mode) {
  return mapElements(codes, [&](auto code) {
    return roundAs(mode, static_cast<float>(std::clamp<double>(code, grid.lowest, grid.highest)));
  });
}

/// Unlike QuantizeLinear, it adds the zero point before it rounds.
void lowerIntQuant(NodeLowering& n) {
  const int bits = smallNumberInput(n, 3);
  const RoundingMode mode = qonnxRoundingMode(n, "ROUND");
  Grid grid = qonnxGrid(n, bits, true);
  if (bits == 1 && n.flag("signed", true)) return emitSigns(n, n.input(1), n.input(2));
  grid.tie = tieOf(mode);
  emitRounding(n, Role::FakeQuantize, broadcastRounding(n, grid, n.input(1), n.input(2)), n.input(),
               n.output(), [mode](const Tensor& x, const Quantization& q) {
                 return dequantize(clampedAndRounded(toUnroundedCodes(x, q), q.grid, mode), q);
               });
}

/// The codes that x stands for, divided by `divisor`.
Tensor shiftedCodes(const Tensor& x, const Tensor& scale, const Tensor& zeroPoint, const Tensor& divisor) {
  const Tensor codes = binary(BinaryOp::Add, binary(BinaryOp::Div, toFloat(x), scale), zeroPoint);
  return binary(BinaryOp::Div, unary(UnaryOp::Round, codes), divisor);
}

/// Drops low bits and keeps the scale, and so also divides the real values.
void lowerFirstTrunc(NodeLowering& n) {
  const int bits = smallNumberInput(n, 4);
  const Tensor divisor = Tensor::scalar(std::ldexp(1.0F, smallNumberInput(n, 3) - bits));
  const auto kernel =
      [divisor, mode = qonnxRoundingMode(n, "FLOOR"), scale = toFloat(n.plan().constant(n.input(1))),
       zero = toFloat(n.plan().constant(n.input(2)))](const Tensor& x, const Quantization& q) {
        const Tensor codes = shiftedCodes(binary(BinaryOp::Mul, x, divisor), scale, zero, divisor);
        return dequantize(mapElements(codes, [mode](auto code) { return roundAs(mode, code); }), q);
      };
  // The node does not say whether its codes have a sign, so the grid holds both kinds.
  const Rounding rounding =
      broadcastRounding(n, Grid::ofBits(std::min(bits + 1, 32), true), n.input(1), n.input(2));
  const SlotId divided = emitBinary(n, BinaryOp::Div, n.input(), n.constant(divisor), kNone);
  emitRounding(n, Role::FakeQuantize, rounding, divided, n.output(), kernel);
}

void lowerTrunc(NodeLowering& n) {
  if (n.node().inputs.size() < 6) return lowerFirstTrunc(n);
  const auto parameter = [&](std::size_t index) { return toFloat(n.plan().constant(n.input(index))); };
  n.input(3);  // The width of the input follows from the scales.
  const Tensor divisor = mapElements(binary(BinaryOp::Div, parameter(4), parameter(1)),
                                     [](auto ratio) { return std::exp2(std::rint(std::log2(ratio))); });
  const SlotId zeroPoint = n.constant(binary(BinaryOp::Div, parameter(2), divisor));
  const Rounding rounding =
      broadcastRounding(n, qonnxGrid(n, smallNumberInput(n, 5), false), n.input(4), zeroPoint);
  emitRounding(n, Role::FakeQuantize, rounding, n.input(), n.output(),
               [divisor, mode = qonnxRoundingMode(n, "FLOOR"), scale = parameter(1), zero = parameter(2)](
                   const Tensor& x, const Quantization& q) {
                 return dequantize(clampedAndRounded(shiftedCodes(x, scale, zero, divisor), q.grid, mode), q);
               });
}

void lowerFloatQuant(NodeLowering& n) {
  const int exponentBits = smallNumberInput(n, 2);
  const int bias = smallNumberInput(n, 4);
  SmallFloat format{.mantissaBits = smallNumberInput(n, 3), .lowestExponent = 1 - bias};
  if (exponentBits < 1 || exponentBits > 8 || format.mantissaBits < 0 || format.mantissaBits > 23)
    refuse("a float with {} bits of exponent and {} of mantissa is not supported", exponentBits,
           format.mantissaBits);
  const double limit = std::ldexp(2 - std::ldexp(1.0, -format.mantissaBits), (1 << exponentBits) - 1 - bias);
  format.largest = static_cast<float>(
      std::min({limit, n.plan().constant(n.input(5)).item(), infoOf(DType::Float32).highest}));
  n.ignore({"has_nan", "has_subnormal"});  // QONNX computes the same with and without them.
  const float beyond = n.flag("has_inf") ? HUGE_VALF : NAN;
  const float overflow = n.flag("saturation", true) ? format.largest : beyond;
  emitRounding(
      n, Role::FakeQuantize, broadcastRounding(n, format.grid(), n.input(1), kNone), n.input(), n.output(),
      [format, overflow, mode = qonnxRoundingMode(n, "ROUND")](const Tensor& x, const Quantization& q) {
        const auto code = [&](auto value) {
          const float rounded = format.rounded(static_cast<float>(value), mode);
          return std::abs(rounded) > format.largest ? std::copysign(overflow, rounded) : rounded;
        };
        return dequantize(mapElements(toUnroundedCodes(x, q), code), q);
      });
}

}  // namespace

Operators qonnxOperators() {
  Operators all;
  for (const char* domain : {"qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"}) {
    all.insert(all.end(), {{"Quant", 1, lowerIntQuant, domain},
                           {"IntQuant", 1, lowerIntQuant, domain},
                           {"BipolarQuant", 1,
                            [](NodeLowering& n) { emitSigns(n, n.input(1), floatConstant(n, 0)); }, domain},
                           {"Trunc", 1, lowerTrunc, domain},
                           {"FloatQuant", 1, lowerFloatQuant, domain}});
  }
  return all;
}

}  // namespace ql::onnx_ops
