#pragma once

#include "core/analysis/pair/comparison.h"
#include "core/base/progress.h"
#include "core/formats/samples/samples.h"

namespace ql {

struct CompareOptions {
  int threads = 0;               ///< 0: one for each core.
  std::optional<TaskKind> task;  ///< Otherwise it is recognised.
  /// Without, only the figures and the answers are measured: no shares, trials or findings.
  bool diagnoses = true;
  Path imatrix;  ///< Weighs the errors of a GGUF's tensors. May be empty.
};

/// Matches, measures and diagnoses. `samples` are the reference's. Throws an Error when nothing
/// could be measured, and Cancelled.
std::shared_ptr<const Comparison> compareModels(const Sided<ModelPtr>& models, const Samples& samples,
                                                const CompareOptions& options, Progress& progress,
                                                const OnPartialComparison& onPartial = {});

}  // namespace ql
