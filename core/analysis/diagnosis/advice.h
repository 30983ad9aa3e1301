#pragma once

#include "core/analysis/model/open_model.h"

namespace ql {

enum class Toolchain : std::uint8_t {
  Unknown,
  OnnxRuntime,
  TfLite,
  AiEdgeQuantizer,
  TfQuantizeTraining,
  Vitis,
  VitisOnnx,
  PocketFlow,
  Nncf
};

/// The tool that quantized the model, as far as the file tells.
Toolchain toolchainOf(const OpenModel& model);

/// It holds ONNX Runtime's QLinear operators, which take no 16-bit tensors.
bool hasIntegerOperators(const OpenModel& model);

/// What to set in that tool against a kind of finding at a node of its model, or nothing. The node may be
/// kNone.
std::string adviceFor(Toolchain toolchain, const OpenModel& model, FindingKind kind, NodeId node);

/// The same for a setting of the whole model, by its key. Each sentence starts with a space.
std::string adviceOnSetting(Toolchain toolchain, const OpenModel& model, const std::string& key);

}  // namespace ql
