#pragma once

#include "core/kernels/spatial/resize.h"
#include "core/kernels/spatial/window.h"

/// Kernels that read images, channels first, at positions between their elements. They compute in float32.
namespace ql {

enum class Outside : std::uint8_t { Zeros, Border, Reflection };

struct GridSampleOptions {
  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Outside::Zeros;
  bool alignCorners = false;
};
/// `grid` is [batch, positions..., axes], with coordinates from -1 to 1 and the last axis first.
Tensor gridSample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options);

struct RegionOptions {
  std::int64_t height = 1;
  std::int64_t width = 1;
  float scale = 1;
  std::int64_t samples = 0;  ///< For each bin and axis; 0 takes one for each element covered.
  bool halfPixel = true;
  bool maximum = false;
};
/// `regions` holds x1, y1, x2, y2 for each entry of `images`, which says where in the batch it lies.
Tensor alignRegions(const Tensor& x, const Tensor& regions, const Ints& images, const RegionOptions& options);
/// The maximum over bins of whole elements. Only the size and the scale of `options` count.
Tensor poolRegions(const Tensor& x, const Tensor& regions, const Ints& images, const RegionOptions& options);

/// What a deformable convolution over two axes multiplies by its weights: [batch, channels × taps,
/// height, width]. `offsets` has y and x for each group and tap; `mask` may be absent.
Tensor deformedColumns(const Tensor& x, const Tensor& offsets, const Tensor& mask, const Window& window,
                       std::int64_t offsetGroups);

}  // namespace ql
