#pragma once

#include <span>

#include "core/base/progress.h"
#include "tests/fuzz/case_files.h"

namespace ql::fuzz {

/// One way in which files get into the programs.
struct Target {
  std::string_view name;
  /// Does with the files what the programs would.
  void (*use)(const CaseFolder& folder, Progress& progress);
  std::vector<Case> (*seeds)();
};

std::span<const Target> targets();

/// The message of the Error that the case ends in, or nothing. Any other exception is a fault, but for
/// Cancelled, and is passed on.
std::string runCase(const Target& target, const Case& files, Progress& progress);

}  // namespace ql::fuzz
