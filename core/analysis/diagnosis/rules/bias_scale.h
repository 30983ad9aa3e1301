#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "core/analysis/trials/bias_scales.h"

namespace ql {

Picture pictureOf(const BiasScales& scales);

struct Examination;
struct WeightEvidence;
/// True when the bias's own quantizer accounts for how it differs from the reference's.
bool scalesExplainBias(const Examination& examination, const WeightEvidence& evidence);

std::string fusedBiasTitle(const std::string& name);
std::string fusedBiasEvidence(double ratio);
std::string fusedBiasAdvice();

}  // namespace ql
