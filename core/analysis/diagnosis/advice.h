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
  PocketFlow,
  Nncf
};

/// The tool that quantized the model, as far as the file tells.
Toolchain toolchainOf(const OpenModel& model);

/// What to set in that tool against a kind of finding, or nothing.
std::string adviceFor(Toolchain toolchain, FindingKind kind);

/// The same for a setting of the whole model, by its key. Each sentence starts with a space.
std::string adviceOnSetting(Toolchain toolchain, const std::string& key);

}  // namespace ql
