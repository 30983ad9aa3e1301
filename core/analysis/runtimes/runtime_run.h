#pragma once

#include <map>

#include "core/analysis/runtimes/device_choice.h"
#include "core/base/progress.h"
#include "core/formats/dumps/dump.h"
#include "core/match/sided.h"

namespace ql {

class PreparedPair;
class PythonChild;

/// Runs the quantized file in a runtime. Its tensors lie in a temporary folder for as long as this lives.
class RuntimeRun {
 public:
  /// Throws an Error that says why the runtime gave no outputs, and Cancelled.
  RuntimeRun(const PreparedPair& pair, const DeviceChoice& choice, Progress& progress);
  ~RuntimeRun();

  const Dump& dump() const { return dump_; }
  /// "ONNX Runtime 1.32.0, CPUExecutionProvider".
  const std::string& title() const { return dump_.path; }
  /// The median for one sample. NaN for a reference that the runtime cannot run.
  Sided<double> milliseconds() const { return milliseconds_; }

 private:
  std::unique_ptr<PythonChild> child_;
  Dump dump_;
  Sided<double> milliseconds_;
};

/// The version of each runtime that the chosen Python has, by its key. Starts that Python, and throws if it
/// cannot.
std::map<std::string, std::string> findInstalledRuntimes(const DeviceChoice& choice, Progress& progress);

}  // namespace ql
