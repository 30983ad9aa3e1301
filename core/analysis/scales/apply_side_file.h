#pragma once

#include "core/analysis/model/open_model.h"

namespace ql {

/// A float ONNX model with the quantizers of a side file as nodes. Its notes say what was assumed, and which
/// names fit nothing. Throws an Error that names the side file if it belongs to another model.
Model applySideFile(const Model& model, const Path& sideFile);

/// The content of the side file that `model` has its quantizers from, with some of them changed: by their
/// index, to another rounding or, for nothing, to float. Throws Unsupported for what the file cannot state.
std::string sideFileWithChanges(const OpenModel& model,
                                const std::map<int, std::optional<Quantization>>& changes);

}  // namespace ql
