#pragma once

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// Throws for a file that is empty, cut short or no picture. Quick: it decodes no pixels.
/// Messages do not name the file.
void checkImageFile(const Path& path);

/// Upright uint8 pixels, height × width × channels. Transparency is dropped, as by Pillow's convert("RGB").
Tensor decodeImage(const Path& path, std::int64_t channels, bool bgr);

}  // namespace ql
