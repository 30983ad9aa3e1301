#pragma once

#include "app/cli/command.h"
#include "core/request/saved/baseline.h"

namespace ql {

/// --baseline, --tolerance and --fail-if-worse.
class BaselineArguments {
 public:
  void declare(Arguments& arguments);
  const Path& path() const { return path_; }
  /// Call before the work, so that a bad baseline is refused at once.
  void read();
  /// Null without a baseline.
  std::shared_ptr<const BaselineChanges> changesIn(const SavedComparison& present) const;
  std::vector<std::string> failedGates(const Report& report) const;

 private:
  Path path_;
  std::optional<double> toleranceDb_;
  std::string gate_;
  std::optional<SavedComparison> baseline_;
};

}  // namespace ql
