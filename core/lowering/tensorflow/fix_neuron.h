#pragma once

#include "core/lowering/canonical_steps.h"

/// Vitis AI's quantizer: as a node in an evaluation graph, and as attributes in the deploy form.
namespace ql::tf {

void lowerFixNeuron(NodeLowering& n, SlotId out);

/// The rounding that `opos` gives a node's result, if any. Throws when `ipos` contradicts the nodes before.
std::optional<Rounding> deployedResultRounding(NodeLowering& n);

/// The tensor in attribute `name`, rounded by the attribute `position`; kNone if there is none.
SlotId deployedConstant(NodeLowering& n, const std::string& name, const std::string& position);

}  // namespace ql::tf
