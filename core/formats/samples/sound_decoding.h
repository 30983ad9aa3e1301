#pragma once

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

struct SoundFacts {
  std::int64_t rate = 0;
  std::int64_t frames = 0;
};

/// From the header alone. Throws for a file that holds no sound. Messages do not name the file.
SoundFacts describeSoundFile(const Path& path);

/// Up to `most` float32 values from -1 to 1, at `rate` a second. Channels are averaged.
Tensor decodeSound(const Path& path, std::int64_t rate, std::int64_t most);

}  // namespace ql
