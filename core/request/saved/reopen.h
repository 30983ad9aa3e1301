#pragma once

#include "core/request/opening.h"
#include "core/request/saved/saved_comparison.h"

namespace ql {

struct Notice {
  Severity severity = Severity::Note;
  std::string text;
};

/// A saved comparison, and what became of its files.
struct Reopened {
  Path path;
  SavedComparison saved;  ///< With each file's path as it was found now.
  Sided<Whereabouts> models;
  /// False if either model changed or is gone. comparison then has the stand-ins of outline.h.
  bool withModels = false;
  std::shared_ptr<const Comparison> comparison;
  /// Without the models it has its request alone. If the inputs changed or are gone, reading a sample throws
  /// an Error that says so.
  Opened opened;
  std::vector<Notice> notices;  ///< Warnings first.

  /// One sentence on where the figures come from.
  std::string origin() const;
};

/// Runs nothing. `offered` are further places to look for its files. Throws only if the saved file
/// itself cannot be read.
std::shared_ptr<const Reopened> reopenComparison(const Path& path, const std::vector<Path>& offered,
                                                 Progress& progress);

}  // namespace ql
