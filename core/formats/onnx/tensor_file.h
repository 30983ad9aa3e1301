#pragma once

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// A file that holds one TensorProto, such as input_0.pb. Messages do not name the file: use inContext().
Tensor readOnnxTensorFile(const Path& path);

}  // namespace ql
