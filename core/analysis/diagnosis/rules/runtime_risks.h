#pragma once

#include "core/analysis/diagnosis/examination.h"

namespace ql {

/// Something that some runtimes do otherwise than the file says.
struct RuntimeRisk {
  Finding finding;  ///< Its evidence names the runtimes and versions that have it.
  Patch emulation;
};

/// Runs the emulation, states the loss, and makes the risk a warning only if that matters.
void addRisk(Examination& examination, RuntimeRisk risk);

void examineSaturatingProducts(Examination& examination);

}  // namespace ql
