#pragma once

#include "app/cli/command.h"

namespace ql {

/// The --json, --html and --csv that every reporting command takes.
class ReportFiles {
 public:
  void declare(Arguments& arguments);
  /// Call before the work, so that a mistyped path is refused at once and no input is overwritten.
  void checkAgainst(const std::vector<Path>& inputs) const;
  /// Prints the short answer, and writes the files that were asked for.
  void deliver(const Report& report) const;

 private:
  Path json_;
  Path html_;
  Path csv_;
  std::string table_;
};

/// Prints why each gate failed.
ExitStatus statusAfter(const std::vector<std::string>& failedGates);

/// Throws if `output` is one of `inputs`, or lies in no folder.
void checkOutputPath(const Path& output, const std::vector<Path>& inputs);

}  // namespace ql
