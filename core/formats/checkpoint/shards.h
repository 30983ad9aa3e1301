#pragma once

#include <vector>

#include "core/base/files.h"

namespace ql {

/// The list of shards that Hugging Face's libraries write, such as model.safetensors.index.json.
bool isShardIndex(const Path& file);

/// All files of the checkpoint that `file` belongs to or is the index of: those that an index beside it
/// lists, else those that are numbered like it, else the file alone.
std::vector<Path> shardsOf(const Path& file);

}  // namespace ql
