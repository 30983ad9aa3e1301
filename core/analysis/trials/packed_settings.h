#pragma once

#include "core/analysis/trials/settings.h"

/// Trials for files of weights, whose quantizers choose a type for each kind of tensor.
namespace ql {

/// True for two such files.
bool keepsWeightsPacked(const Comparison& comparison);

/// The stored roundings, with those of one kind of tensor together: attn_v in all blocks.
std::vector<std::vector<int>> sitesByKind(const RoundingSites& sites, const Comparison& comparison);

/// Eight bits for ever more kinds of tensor, those with the largest share for their size first.
std::vector<Setting> packedSettingsFor(const Comparison& comparison, const RoundingSites& sites);

}  // namespace ql
