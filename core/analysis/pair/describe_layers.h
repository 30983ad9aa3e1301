#pragma once

#include "core/analysis/pair/measure.h"

namespace ql {

/// Puts a matching and its measurements into the words of the two files: all of a Comparison but
/// its findings and verdict.
Comparison describeLayers(const PreparedPair& pair, Measurements& measurements, Progress& progress);

}  // namespace ql
