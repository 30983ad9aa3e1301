#pragma once

#include "core/base/progress.h"
#include "views/state/documents.h"

namespace ql {

struct Opened {
  OpenFiles files;
  std::shared_ptr<const Samples>
      samples;  ///< Where the user gave inputs and there is a model to check them by.
  std::string notice;
  bool imagesGuessed = false;
  std::shared_ptr<const Reopened> reopened;  ///< Where the files are those of a saved comparison.
};

/// What is open once `request` is carried out on `current`. Reads files, so it runs as a job.
/// Throws an Error that names the file and the cause.
Opened carryOut(OpenRequest request, const OpenFiles& current, Progress& progress);

}  // namespace ql
