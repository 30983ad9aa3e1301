#pragma once

#include "core/analysis/model/open_model.h"

namespace ql {

enum class Toolchain : std::uint8_t {
  Unknown,
  OnnxRuntime,
  TfLite,
  TfQuantizeTraining,
  Vitis,
  PocketFlow,
  Nncf
};

/// The tool that quantized the model, as far as the file tells.
Toolchain toolchainOf(const OpenModel& model);

/// What to set in that tool against a kind of finding, or nothing.
std::string adviceFor(Toolchain toolchain, FindingKind kind);

}  // namespace ql
