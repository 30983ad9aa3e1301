#pragma once

#include "core/analysis/diagnosis/examination.h"

/// The rules of kinds.cpp, one file each.
namespace ql {

/// Whether the two files make a meaningful pair at all. It runs before all others.
void examinePair(Examination& examination);

void examineHugeConstants(Examination& examination);
void examineCalibration(Examination& examination);
void examineInputRange(Examination& examination);
void examineGraphs(Examination& examination);
void examineWeightAxes(Examination& examination);
void examineOtherWeights(Examination& examination);
void examineBiases(Examination& examination);
void examineLostActivations(Examination& examination);
void examineNonFinite(Examination& examination);
void examineMixedRanges(Examination& examination);
/// Both kinds, of activations.
void examineRanges(Examination& examination);
/// Both kinds, of weights.
void examineWeightRanges(Examination& examination);
void examineChannelBalance(Examination& examination);
/// Outliers, and amplified.
void examineLargestShares(Examination& examination);
void examineUnexplained(Examination& examination);
void examineFloatWeights(Examination& examination);
void examineRuntimeRisks(Examination& examination);
void examineSamples(Examination& examination);

}  // namespace ql
