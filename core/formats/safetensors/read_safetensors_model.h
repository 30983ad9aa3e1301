#pragma once

#include "core/graph/model.h"

namespace ql {

/// True for a folder with a config.json and safetensors files.
bool isSafetensorsModel(const Path& path);
/// The same, of an architecture that can be run.
bool isRunnableSafetensorsModel(const Path& path);
/// Those that readSafetensorsModel() reads.
std::vector<Path> filesOfSafetensorsModel(const Path& folder);

/// Leaves the weights in their files. Messages do not name the folder.
Model readSafetensorsModel(const Path& folder);

}  // namespace ql
