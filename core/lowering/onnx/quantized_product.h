#pragma once

#include "core/lowering/onnx/common.h"

/// What the quantized operators share.
namespace ql::onnx_ops {

/// Integer codes and what gives them their meaning. The zero point may be kNone.
struct Coded {
  SlotId codes = kNone;
  SlotId scale = kNone;
  SlotId zeroPoint = kNone;
};

int axisAttribute(NodeLowering& n, const std::string& name, std::int64_t fallback);
/// Throws Unsupported for a type that is unknown or holds no codes.
Grid gridOfCodes(std::optional<DType> type);

/// Inputs `first` to `first + 2`, in the order that the QLinear operators have them.
Coded codedInput(NodeLowering& n, std::size_t first);
/// The rounding that gave these codes, spelled with the node's operator.
Rounding roundingOf(NodeLowering& n, const Coded& coded, int axis = 0);
SlotId dequantized(NodeLowering& n, const Coded& coded, int axis = 0);
/// The rounding of a result, from inputs `scaleIndex` and the next. Without a zero point, its
/// codes have the type of `like`.
Rounding outputRounding(NodeLowering& n, std::size_t scaleIndex, SlotId like);
/// QuantizeLinear and DequantizeLinear, with the defaults that a vendor's versions of them change.
struct LinearDefaults {
  DType codes = DType::UInt8;
  int axis = 1;
  bool saturate = true;
  bool dividesInScaleType = false;
};
void lowerQuantize(NodeLowering& n, const LinearDefaults& defaults);
void lowerDequantize(NodeLowering& n, const LinearDefaults& defaults);
/// Reads `block_size`, which must be positive.
std::int64_t positiveBlockSize(NodeLowering& n, std::int64_t fallback);

/// What DynamicQuantizeLinear chooses for x.
Quantization dynamicQuantizationOf(const Tensor& x);
/// DynamicQuantizeLinear of x. Slots of `result` that are kNone become temporaries.
Coded emitDynamicQuantize(NodeLowering& n, SlotId x, Coded result = {});

/// A convolution or matrix product of codes.
struct QuantizedProduct {
  std::optional<ConvolutionOptions> convolution;  ///< Without it, a matrix product.
  MatMulOptions matMul;
  Coded x;
  Coded weights;
  SlotId integerBias = kNone;  ///< On the scale of the sums.
  SlotId floatBias = kNone;
  std::optional<Rounding> output;  ///< Without it, the result is float.
  std::string spelling;            ///< Of its roundings, where that is not the node's operator.
};

/// Both forms: exact integer sums as written, and dequantize, compute, quantize.
SlotId emitQuantizedProduct(NodeLowering& n, const QuantizedProduct& product, SlotId out);
void emitCanonicalProduct(NodeLowering& n, const QuantizedProduct& product, SlotId out);

}  // namespace ql::onnx_ops
