#pragma once

#include "core/tensor/quantization.h"

/// All arithmetic here is float32, as runtimes do it, except on grids wider than 24 bits.
namespace ql {

/// Codes of `grid.codeType`. NaN gives the lowest code.
Tensor quantize(const Tensor& x, const Quantization& quantization);
/// float32 values. The codes may be of any type, and need not be whole.
Tensor dequantize(const Tensor& codes, const Quantization& quantization);
/// x rounded to the grid, as float32.
Tensor fakeQuantize(const Tensor& x, const Quantization& quantization);

/// x / scale + zero point as float32, neither rounded nor clamped: what dequantize() turns back into x.
Tensor toUnroundedCodes(const Tensor& x, const Quantization& quantization);
/// codes - zero point as float32, the operand of an exact integer kernel. The zero point is one
/// value, a list along `axis`, or absent.
Tensor centerCodes(const Tensor& codes, const Tensor& zeroPoint, int axis = 0);

/// The quantization of `grid` that covers each lowest[i]..highest[i], widened to hold zero.
Quantization quantizationForRange(const Grid& grid, const Tensor& lowest, const Tensor& highest,
                                  bool symmetric);

}  // namespace ql
