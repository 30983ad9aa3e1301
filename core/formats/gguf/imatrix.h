#pragma once

#include <map>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace ql {

/// What llama-imatrix measured: by the weights' name, the mean square of each of their inputs, as float32
/// [experts, inputs]. The older format has the experts in one row.
using Imatrix = std::map<std::string, Tensor>;

/// A GGUF, or the older imatrix.dat. Messages name the file.
Imatrix readImatrix(const Path& path);
bool looksLikeImatrix(const Path& path);

}  // namespace ql
