#pragma once

#include "core/analysis/pair/compare.h"

/// Repairs a GGUF by rounding some of the reference's tensors anew, to types with more bits.
namespace ql {

struct RaisedTensor {
  std::string name;
  std::string from;
  std::string to;
  double gain = 0;  ///< In the task's KL. An estimate, from the tensor's share of the loss.
  std::int64_t extraBytes = 0;
};

struct GgufRepairOptions {
  Path output;
  /// Of the written file, and all of it is used. With 0, tensors are raised until the answers should be kept.
  std::int64_t maxBytes = 0;
  CompareOptions compare;
};

struct GgufRepair {
  std::vector<RaisedTensor> raised;         ///< The largest gain first. If none, the model was copied.
  std::string whyNothing;                   ///< A sentence, in that case.
  std::shared_ptr<const Comparison> after;  ///< Of the written file, read back.
  Path tensorTypeFile;
};

/// Where the list for llama-quantize's --tensor-type-file is written, beside the model.
Path tensorTypeFileFor(const Path& output);

/// `before` was diagnosed on `samples`, and its quantized model is a GGUF. Never leaves a model that is worse
/// on them. Throws if the pair's loss was not measured, or the model is past the bound as it is.
GgufRepair repairGguf(const Comparison& before, const Samples& samples, const GgufRepairOptions& options,
                      Progress& progress);

}  // namespace ql
