#pragma once

#include "core/graph/model.h"

namespace onnx {
class ModelProto;
}

namespace ql {

/// Looks at the first fields only, so a file that was cut short is still recognized.
bool isOnnxModel(const Path& path);

Model readOnnxModel(const Path& path);
/// Empties `proto`. Its external data lies beside `path`.
Model takeOnnxModel(onnx::ModelProto& proto, const Path& path);

}  // namespace ql
