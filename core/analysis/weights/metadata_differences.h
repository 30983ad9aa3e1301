#pragma once

#include "core/analysis/weights/tensor_report.h"

namespace ql {

/// Of two files of weights. Those that matter come first. Files of different formats share no keys, so there
/// the settings that they run with are compared.
std::vector<MetadataDifference> compareMetadata(const Sided<const Model*>& models);

}  // namespace ql
