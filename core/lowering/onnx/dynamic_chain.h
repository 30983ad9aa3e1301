#pragma once

#include "core/lowering/node_lowering.h"

namespace ql::onnx_ops {

/// Lowers a Mul that ends ONNX Runtime's spelling of a dynamically quantized layer: MatMulInteger
/// or ConvInteger, perhaps an int32 bias, Cast, and this Mul by the product of the two scales.
/// For any other Mul it adds nothing and returns false.
bool lowerDynamicChain(NodeLowering& n);

}  // namespace ql::onnx_ops
