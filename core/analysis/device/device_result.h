#pragma once

#include "core/analysis/tasks/task_result.h"
#include "core/base/id.h"
#include "core/match/sided.h"

namespace ql {

struct UnplacedTensor {
  std::string name;
  std::string reason;
};

struct DeviceOutput {
  std::string reference;
  int layer = kNone;
  ErrorFigures error;                 ///< The device against the reference.
  double writtenDb = kUndefined;      ///< The file as written against the reference, on the same samples.
  double againstFileDb = kUndefined;  ///< The device against the file as written.
};

/// What really ran the model: a dump or a runtime. Its figures for each layer are with the layers.
struct DeviceResult {
  std::string name;
  /// There is no quantized file: the comparison's own figures are the dump's.
  bool standsAlone = false;
  std::string failure;  ///< Why a runtime gave nothing. All that follows is empty then.

  std::int64_t samples = 0;
  std::int64_t tensors = 0;  ///< Those that were placed.
  bool departs = false;
  /// Unknown unless it gave the outputs, on enough samples.
  Answers answers = Answers::Unknown;
  double agreement = kUndefined;
  double kl = kUndefined;
  std::string sentence;  ///< The task's figures, as in a verdict.
  std::vector<DeviceOutput> outputs;
  Sided<double> milliseconds{kUndefined, kUndefined};  ///< For one sample in a runtime.
  std::vector<std::string> notes;                      ///< What was worked out or left out.
  std::vector<UnplacedTensor> unplaced;
};

}  // namespace ql
