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
  Nncf,
  LlamaCpp
};

/// The tool that quantized the model, as far as the file tells.
Toolchain toolchainOf(const OpenModel& model);

/// It holds ONNX Runtime's QLinear operators, which take no 16-bit tensors.
bool hasIntegerOperators(const OpenModel& model);

}  // namespace ql
