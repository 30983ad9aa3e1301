#pragma once

#include "core/analysis/model/open_model.h"
#include "core/formats/samples/samples.h"
#include "core/graph/branches.h"
#include "core/match/sided.h"

namespace ql {

/// The If nodes that all samples lead the same way, by a condition that no rounding can change.
/// `samples` are the reference's.
Sided<BranchChoices> branchesTakenBy(const Samples& samples, const Sided<ModelPtr>& models);

}  // namespace ql
