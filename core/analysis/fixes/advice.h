#pragma once

#include "core/analysis/pair/comparison.h"

namespace ql {

/// How to ask the tool that quantized the model for these fixes, with the names and numbers that its options
/// take. Empty where the tool is not known, or has no such option.
std::string adviceOn(const Fixes& fixes, const Comparison& comparison);
/// The same for a node of one model alone, where no place can be named in the float model.
std::string adviceOn(const Fixes& fixes, const OpenModel& model, NodeId node);

}  // namespace ql
