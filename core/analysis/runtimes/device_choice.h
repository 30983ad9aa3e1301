#pragma once

#include <algorithm>
#include <array>

#include "core/base/files.h"
#include "core/graph/format.h"

namespace ql {

/// A runtime that can be started in the user's Python. resources/runtimes/run_model.py has a class for each.
struct Runtime {
  const char* key;  ///< As --on takes it.
  const char* title;
  Format format;
};
inline constexpr std::array kRuntimes{Runtime{"onnxruntime", "ONNX Runtime", Format::Onnx},
                                      Runtime{"litert", "LiteRT", Format::TfLite}};

/// Null for any other word.
inline const Runtime* findRuntime(std::string_view key) {
  const auto* found = std::ranges::find(kRuntimes, key, &Runtime::key);
  return found == kRuntimes.end() ? nullptr : found;
}

/// The third side of a comparison. What is left empty has the runtime's default.
struct DeviceChoice {
  std::string on;  ///< A runtime's key, or the path of a dump; empty for none.
  Path python;
  std::string provider;      ///< Of ONNX Runtime.
  std::string optimization;  ///< Of ONNX Runtime: none, basic, extended or all.
  std::string delegate;      ///< Of LiteRT: xnnpack, none, reference, or a library.
  std::int64_t timeout = 0;  ///< The seconds that a runtime may take for one step.

  Path dump() const { return findRuntime(on) == nullptr ? on : Path(); }
  bool operator==(const DeviceChoice&) const = default;
};

}  // namespace ql
