#pragma once

#include "core/analysis/model/open_model.h"
#include "core/base/progress.h"
#include "core/match/sided.h"

namespace ql {

/// One tensor of a GGUF or a safetensors folder, and its partner.
struct TensorResult {
  std::string name;          ///< In the quantized model, if it is there.
  Sided<std::string> types;  ///< Empty for a model that lacks it.
  Shape shape;
  std::int64_t bytes = 0;
  bool fellBack = false;  ///< Its rows do not fill the blocks of the recipe's type.
  bool rescaled = false;  ///< A factor for each channel, which cancels between tensors, was divided out.
  /// Blocks that give NaN or infinity; single values, for a type without scales.
  Sided<std::int64_t> nonFinite{0, 0};
  /// See formatDecibels() for the special values.
  double sqnrDb = kUndefined;
  double weightedSqnrDb =
      kUndefined;  ///< Each column counts as much as the imatrix says that its input does.
  std::string whyNotMeasured;
};

struct MetadataDifference {
  std::string key;
  Sided<std::optional<std::string>> values;
  bool matters = false;  ///< It changes what is computed from a text.
};

/// What the files of a language model tell without a run, whatever its architecture.
struct TensorReport {
  struct Remark {
    Severity severity = Severity::Note;
    std::string text;
  };
  std::string architecture;
  std::string recipe;           ///< By the file's name, or else by its own word.
  std::vector<Remark> remarks;  ///< The first sums it up.
  std::vector<TensorResult> tensors;
  std::vector<MetadataDifference> metadata;
};
using TensorReportPtr = std::shared_ptr<const TensorReport>;

/// Null unless the quantized model is a file of weights. A reference that is null, or is none, is left out.
/// `imatrix` may be empty.
TensorReportPtr reportTensors(const Sided<ModelPtr>& models, const Path& imatrix, int threads,
                              Progress& progress);

/// What a verdict must not overlook.
std::vector<Finding> findingsOf(const TensorReport& report);

}  // namespace ql
