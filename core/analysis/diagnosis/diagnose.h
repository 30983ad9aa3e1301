#pragma once

#include "core/analysis/pair/measure.h"

namespace ql {

/// Measures the roundings' shares, gathers suspects from those and from local evidence, and tries each one's
/// repair. Fills in the comparison's shares, findings and failures; its answers must be in place.
void diagnose(const PreparedPair& pair, const Measurements& measurements, Comparison& comparison,
              Progress& progress);

}  // namespace ql
