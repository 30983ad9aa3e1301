#pragma once

#include "core/graph/model.h"

namespace ql {

/// A GraphDef, MetaGraph or SavedModel, binary or text; or the folder of a SavedModel.
bool isTensorFlowModel(const Path& path);

/// Constants and variables become values, placeholders become inputs, and function calls are inlined.
Model readTensorFlowModel(const Path& path);

}  // namespace ql
