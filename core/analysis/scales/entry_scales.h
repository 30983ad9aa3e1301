#pragma once

#include "core/formats/scales/side_file.h"
#include "core/runtime/plan.h"

namespace ql {

/// The axis of a constant's output channels, as the nodes that read it have them.
int outputChannelAxisOf(const Graph& graph, ValueId weights, int rank);

/// Why the entry states no rounding of this tensor; empty if it does.
std::string whatEntryLacks(const Plan& plan, ValueId value, const ScaleEntry& entry);
/// The entry's scales as the kernels take them for this tensor. Throws an Error that says why they do not
/// fit.
Quantization fitEntry(const Plan& plan, ValueId value, const ScaleEntry& entry);

/// int8 codes from -127 to 127 that reach the largest magnitude, of the tensor or of each output channel.
Quantization symmetricWeights(const Plan& plan, ValueId weights, bool perChannel);

}  // namespace ql
