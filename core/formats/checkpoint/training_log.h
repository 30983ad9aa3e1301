#pragma once

#include "core/formats/checkpoint/checkpoint.h"

namespace ql {

/// Whose words a log is in, which says what setting would fix it.
enum class LogDialect : std::uint8_t { ObjectDetectionApi, TensorFlow, PyTorch };

/// What a training log says about restoring. Each name stands once, however often it was printed.
struct TrainingLog {
  LogDialect dialect = LogDialect::TensorFlow;
  std::vector<Variable> missing;
  std::vector<Variable> unexpected;
  /// The model's side, then the checkpoint's. Shapes are absent where the log gives none.
  std::vector<std::pair<Variable, Variable>> mismatched;

  bool empty() const { return missing.empty() && unexpected.empty() && mismatched.empty(); }
};

/// Empty for any other text. A name that is cut off is left out.
TrainingLog parseTrainingLog(std::string_view text);

/// Empty for any other file.
TrainingLog readTrainingLog(const Path& file);

}  // namespace ql
