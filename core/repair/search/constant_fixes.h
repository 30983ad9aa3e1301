#pragma once

#include "core/analysis/fixes/fix.h"
#include "core/repair/fitting/bench.h"

/// Fixes of the float graph itself. Each replaces `model` only as far as its answers stay the same, and gives
/// the names of the constants that it changed.
namespace ql::repair {

std::vector<std::string> tameHugeConstants(ModelPtr& model, const Bench& bench);
std::vector<std::string> raiseEpsilons(ModelPtr& model, const Bench& bench);

}  // namespace ql::repair
