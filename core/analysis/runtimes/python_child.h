#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/analysis/runtimes/device_choice.h"
#include "core/base/progress.h"

class QTemporaryDir;

namespace ql {

/// Runs resources/runtimes/run_model.py in the user's Python, in a folder that lasts as long as this does.
class PythonChild {
 public:
  explicit PythonChild(const DeviceChoice& choice);
  ~PythonChild();

  Path pathOf(const std::string& name) const;
  /// Gives what the script answers. Each step that it reports advances `progress`. Throws an Error if it
  /// cannot start, fails, crashes or falls silent, and Cancelled.
  nlohmann::json ask(const nlohmann::json& job, Progress& progress) const;

 private:
  Path program_;
  std::int64_t timeout_;
  std::unique_ptr<QTemporaryDir> folder_;
};

}  // namespace ql
