#pragma once

#include "core/analysis/coverage/coverage.h"

/// The parts of checkCoverage().
namespace ql {

/// Fills in `support` and `blockers`.
void judgeNodes(const ModelFacts& facts, TargetCoverage& result);
/// Fills in `partitions` and `partitionOfNode`, from `support`.
void cutIntoPartitions(const Plan& plan, TargetCoverage& result);
std::vector<Slowdown> findSlowdowns(const ModelFacts& facts, const Target& target);

}  // namespace ql
