#pragma once

#include "core/formats/samples/samples.h"

namespace ql {

struct InferredPreparation {
  ImagePreparation preparation;
  InputNotices notices;  ///< What was chosen and why; none if the user chose it all.
};

/// `options.images`, with what the user left open taken from the range that `input` was calibrated for.
InferredPreparation inferPreparation(const InputOptions& options, const std::string& input);

}  // namespace ql
