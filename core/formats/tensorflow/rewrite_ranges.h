#pragma once

#include <map>

#include "core/base/files.h"
#include "core/tensor/quantization.h"

namespace ql {

/// The content of a binary GraphDef in which the FakeQuant and FixNeuron nodes of these names round as given.
/// All else stays as it is. Throws Unsupported for any other file or node.
std::string withTensorFlowRanges(const Path& path, const std::map<std::string, Quantization>& byNode);

}  // namespace ql
