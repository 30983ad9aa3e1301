#pragma once

#include "core/formats/samples/samples.h"

namespace ql {

/// Seeded inputs that the model can run on. The same options give the same values on any machine.
std::shared_ptr<const Samples> generateSamples(const InputOptions& options, const Model& model);

/// A mask that hides nothing.
Tensor fullMask(const Value& input, const Shape& shape);

}  // namespace ql
