#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/formats/checkpoint/checkpoint.h"

namespace ql {

/// True when a framework refuses to fill the one from the other, or fills it with codes in place of values.
/// With `exactly`, as in TensorFlow, any difference counts.
bool typesClash(const Variable& wanted, const Variable& stored, bool exactly);

/// Layers whose weights are float on one side, and on the other are codes or are packed.
struct QuantizedLayers {
  bool inModel = false;  ///< The model has the codes; otherwise the checkpoint does.
  std::int64_t count = 0;
  std::string example;  ///< The variable that holds one layer's codes.
  std::string form;     ///< "qint8", "GPTQ or AWQ".
};

/// Where both sides have such layers, those of the side with more. `rename` leads from the model's names to
/// the checkpoint's, and may be null.
std::optional<QuantizedLayers> findQuantizedLayers(const std::vector<VariableProblem>& problems,
                                                   const Rename* rename);

}  // namespace ql
