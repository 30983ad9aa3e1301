#include "app/cli/baseline_arguments.h"

#include <cmath>

#include "core/base/error.h"

namespace ql {

void BaselineArguments::declare(Arguments& arguments) {
  arguments.option("--baseline", path_, "Say which layers got better or worse since this saved comparison");
  arguments.option("--tolerance", toleranceDb_,
                   fmt::format("The dB by which a figure may differ from the baseline's (default: {})",
                               kDefaultToleranceDb));
  arguments.choice("--fail-if-worse", gate_, {"outputs", "layers"},
                   "Exit with 1 on a worse output or a new error; with layers, on a worse layer too");
}

void BaselineArguments::read() {
  require(!path_.empty() || (!toleranceDb_ && gate_.empty()),
          "--tolerance and --fail-if-worse need --baseline");
  require(!toleranceDb_ || (*toleranceDb_ >= 0 && std::isfinite(*toleranceDb_)),
          "--tolerance takes a number of dB from 0 up");
  if (!path_.empty()) baseline_ = readSavedComparison(path_);
}

std::shared_ptr<const BaselineChanges> BaselineArguments::changesIn(const SavedComparison& present) const {
  if (!baseline_) return nullptr;
  return compareWithBaseline(present, *baseline_, path_, toleranceDb_.value_or(kDefaultToleranceDb));
}

std::vector<std::string> BaselineArguments::failedGates(const Report& report) const {
  if (gate_.empty()) return {};
  std::vector<std::string> failures = report.baseline->regressions(gate_ == "layers");
  for (std::string& failure : failures) failure = tr("--fail-if-worse fails: {}", failure);
  return failures;
}

}  // namespace ql
