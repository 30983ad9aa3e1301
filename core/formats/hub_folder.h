#pragma once

#include "core/base/files.h"

namespace ql {

/// What readModel() should be given for a path that a user gave: the model in a hub's folder or cache entry,
/// the folder of a safetensors file that lies with its config.json, or the first part of a split GGUF. Any
/// other path comes back as it is. Throws where a folder has several models and none is clearly meant.
Path modelMeantBy(const Path& path);

}  // namespace ql
