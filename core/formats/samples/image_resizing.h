#pragma once

#include "core/formats/samples/image_preparation.h"
#include "core/tensor/tensor.h"

namespace ql {

/// Brings uint8 pixels, shaped height × width × channels, to the given size. The filters are Pillow's,
/// which smooth when they shrink, and crops fall where torchvision's do.
Tensor fitImage(const Tensor& pixels, std::int64_t height, std::int64_t width,
                const ImagePreparation& preparation);

}  // namespace ql
