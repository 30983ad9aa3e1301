#pragma once

#include "core/kernels/spatial/resize.h"

/// Resizing of [batch, height, width, channels] where the last bit matters. Positions are worked out
/// in float32 or in fixed point, so they can fall on the other side of a pixel than exact ones do.
/// `coordinates` is Asymmetric, AlignCorners or HalfPixel.
namespace ql::fixed {

/// For elements of any type.
Tensor resizeNearest(const Tensor& x, std::int64_t height, std::int64_t width, Coordinates coordinates);
/// Interpolates the codes themselves.
Tensor resizeBilinear(const Tensor& x, std::int64_t height, std::int64_t width, Coordinates coordinates);

}  // namespace ql::fixed
